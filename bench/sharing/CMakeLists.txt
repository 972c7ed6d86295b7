add_executable(bench_sharing main.cpp)
set_target_properties(bench_sharing PROPERTIES OUTPUT_NAME runnel-bench-sharing)
target_include_directories(bench_sharing PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_sharing PRIVATE Runnel::runnel fmt::fmt OpenGL::OpenGL OpenGL::EGL)

if(RUNNEL_BUILD_TESTS)
  add_test(NAME "bench: the state guard and wrapped objects" COMMAND bench_sharing)
  set_tests_properties("bench: the state guard and wrapped objects" PROPERTIES LABELS long)
endif()
