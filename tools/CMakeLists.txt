# The command-line tools, and what they share.
add_library(runnel_tool_support STATIC)
runnel_add_sources(runnel_tool_support support)
target_link_libraries(runnel_tool_support PUBLIC runnel_internal)

add_subdirectory(workloads)
add_subdirectory(rows)
add_subdirectory(runnel)
add_subdirectory(brcc)
