# Uses the public API only, like ../workloads. The standard library's parallel algorithms run on oneTBB.
add_library(runnel_rows OBJECT)
runnel_add_sources(runnel_rows .)
target_include_directories(runnel_rows PUBLIC ${PROJECT_SOURCE_DIR} ${RUNNEL_PUBLIC_INCLUDE_DIRS})
target_link_libraries(runnel_rows PUBLIC fmt::fmt TBB::tbb)
