add_executable(runnel_race runnel.cpp)
set_target_properties(runnel_race PROPERTIES OUTPUT_NAME runnel-race)
target_include_directories(runnel_race PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(runnel_race PRIVATE Runnel::runnel)

include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native RUNNEL_HAS_MARCH_NATIVE)
if(NOT OpenMP_CXX_FOUND OR NOT RUNNEL_HAS_MARCH_NATIVE)
  message(STATUS "The compiler lacks OpenMP or -march=native, so runnel-race-peer is not built")
  return()
endif()

add_executable(runnel_race_peer peer.cpp)
set_target_properties(runnel_race_peer PROPERTIES OUTPUT_NAME runnel-race-peer)
target_include_directories(runnel_race_peer PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(runnel_race_peer PRIVATE -O3 -march=native -ffast-math)
# The part of -ffast-math that flushes denormals is start-up code, which the linker adds.
target_link_options(runnel_race_peer PRIVATE -ffast-math)
target_link_libraries(runnel_race_peer PRIVATE OpenMP::OpenMP_CXX)

find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_Interpreter_FOUND AND RUNNEL_CPU_BACKEND)
  runnel_add_benchmark_test("whole programs agree on the CPU backend and in C++" LONG
                            COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/race ${PROJECT_BINARY_DIR}
                                    --backends=cpu --rounds=1)
endif()
