add_executable(bench_programs main.cpp)
set_target_properties(bench_programs PROPERTIES OUTPUT_NAME runnel-bench-programs)
# The internals count the shaders that are compiled.
target_link_libraries(bench_programs PRIVATE runnel_internal)
