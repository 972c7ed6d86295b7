# The command-line tools.
add_subdirectory(workloads)
add_subdirectory(runnel)
add_subdirectory(brcc)
