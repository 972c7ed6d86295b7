option(RUNNEL_BENCH_OPENCL "Also time Boost.Compute on the default OpenCL device" OFF)

include(CheckCXXSourceCompiles)
find_package(benchmark REQUIRED)
find_package(OpenGL REQUIRED COMPONENTS OpenGL EGL)
find_package(OpenMP COMPONENTS CXX)

add_executable(runnel_benchmarks main.cpp overheads.cpp report.cpp bare_gl.cpp shaders.cpp)
set_target_properties(runnel_benchmarks PROPERTIES OUTPUT_NAME runnel-benchmarks)
target_link_libraries(runnel_benchmarks PRIVATE runnel_workloads Runnel::runnel benchmark::benchmark fmt::fmt
                                                OpenGL::OpenGL OpenGL::EGL)

set(CMAKE_REQUIRED_FLAGS -march=native)
check_cxx_source_compiles("int main() { return __AVX2__ + __FMA__; }" RUNNEL_HOST_HAS_AVX2)
if(OpenMP_CXX_FOUND AND RUNNEL_HOST_HAS_AVX2)
  target_sources(runnel_benchmarks PRIVATE native.cpp)
  set_source_files_properties(native.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffast-math")
  target_link_libraries(runnel_benchmarks PRIVATE OpenMP::OpenMP_CXX)
  target_compile_definitions(runnel_benchmarks PRIVATE RUNNEL_BENCH_NATIVE)
endif()

if(RUNNEL_BENCH_OPENCL)
  find_package(Boost REQUIRED)
  find_package(OpenCL REQUIRED)
  target_sources(runnel_benchmarks PRIVATE opencl.cpp)
  target_link_libraries(runnel_benchmarks PRIVATE Boost::headers OpenCL::OpenCL)
  target_compile_definitions(runnel_benchmarks PRIVATE RUNNEL_BENCH_OPENCL CL_TARGET_OPENCL_VERSION=120)
endif()

if(RUNNEL_BUILD_TESTS)
  add_test(NAME "bench: every variant gives the same answers" COMMAND runnel_benchmarks --small --rounds=1)
  add_test(NAME "bench: and at full size" COMMAND runnel_benchmarks --rounds=1)
  set_tests_properties("bench: and at full size" PROPERTIES LABELS long)
endif()

add_subdirectory(algorithms)
add_subdirectory(transfers)
add_subdirectory(checking)
add_subdirectory(fft)
