add_executable(bench_transfers main.cpp ../algorithms/start.cpp ../algorithms/table.cpp)
set_target_properties(bench_transfers PROPERTIES OUTPUT_NAME runnel-bench-transfers)
target_include_directories(bench_transfers PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_transfers PRIVATE Runnel::runnel fmt::fmt)

if(RUNNEL_BUILD_TESTS)
  add_test(NAME "bench: transfers and images give the right answers" COMMAND bench_transfers --small --rounds=1)
  set_tests_properties("bench: transfers and images give the right answers" PROPERTIES LABELS long)
endif()
