# The command-line tools.
add_subdirectory(runnel)
