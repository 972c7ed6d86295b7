# The command-line tools.
add_subdirectory(runnel)
add_subdirectory(brcc)
