# Uses the public API only, like ../workloads. The standard library's parallel algorithms run on oneTBB.
add_library(runnel_rows OBJECT)
runnel_add_sources(runnel_rows .)
runnel_show_sources(runnel_rows .)
target_link_libraries(runnel_rows PUBLIC runnel_numbers TBB::tbb)
