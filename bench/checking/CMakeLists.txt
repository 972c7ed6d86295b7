add_executable(bench_checking main.cpp)
target_link_libraries(bench_checking PRIVATE Runnel::runnel fmt::fmt)
