# Uses the public API only. Whoever links it chooses between the shared and the internal library.
add_library(runnel_workloads OBJECT)
runnel_add_sources(runnel_workloads .)
target_include_directories(runnel_workloads PUBLIC ${PROJECT_SOURCE_DIR} ${RUNNEL_PUBLIC_INCLUDE_DIRS})
