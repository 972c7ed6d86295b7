# For tools/scripts/check-spills.
add_executable(shader_linker main.cpp)
target_link_libraries(shader_linker PRIVATE runnel_internal)
target_compile_options(shader_linker PRIVATE -O0)
