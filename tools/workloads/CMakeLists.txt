# Uses the public API only. Whoever links it chooses between the shared and the internal library.
add_library(runnel_workloads OBJECT)
runnel_add_sources(runnel_workloads .)
runnel_show_sources(runnel_workloads .)
target_link_libraries(runnel_workloads PUBLIC runnel_numbers)
