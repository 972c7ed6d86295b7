option(RUNNEL_BENCH_OPENCL "Also time Boost.Compute on the default OpenCL device" OFF)
option(RUNNEL_BENCH_CUDA "Also build CUB, cuFFT and cuBLAS as peers of runnel-bench-gpu" OFF)

include(CheckCXXSourceCompiles)
find_package(OpenMP COMPONENTS CXX)
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(OpenBLAS QUIET IMPORTED_TARGET openblas)
  pkg_check_modules(BenchFftw QUIET IMPORTED_TARGET fftw3 fftw3f)
  pkg_check_modules(clFFT QUIET IMPORTED_TARGET clFFT)
endif()

add_library(bench_opencl INTERFACE)
if(RUNNEL_BENCH_OPENCL)
  target_link_libraries(bench_opencl INTERFACE Boost::headers OpenCL::OpenCL)
  target_compile_definitions(bench_opencl INTERFACE RUNNEL_BENCH_OPENCL CL_TARGET_OPENCL_VERSION=120)
endif()

add_library(bench_support STATIC)
runnel_add_sources(bench_support support)
target_include_directories(bench_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_support PUBLIC Runnel::runnel fmt::fmt)

# runnel_add_benchmark(FOLDER [EXCEPT SOURCE...] LINK LIBRARY...)
# Builds the sources in a folder into runnel-bench-FOLDER, whose target is bench_FOLDER.
function(runnel_add_benchmark folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "EXCEPT;LINK")
  add_executable(bench_${folder})
  runnel_add_sources(bench_${folder} ${folder} EXCEPT ${arg_EXCEPT})
  set_target_properties(bench_${folder} PROPERTIES OUTPUT_NAME runnel-bench-${folder})
  target_link_libraries(bench_${folder} PRIVATE ${arg_LINK})
endfunction()

# Benchmarks check their results, so they are tests too. Takes the arguments of runnel_add_test.
function(runnel_add_benchmark_test title)
  if(RUNNEL_BUILD_TESTS)
    runnel_add_test("bench: ${title}" ${ARGN})
  endif()
endfunction()

# The workloads beside bare shaders, C++ and OpenCL.
add_executable(runnel_benchmarks workloads/main.cpp workloads/overheads.cpp workloads/report.cpp
                                 workloads/bare_gl.cpp workloads/shaders.cpp)
set_target_properties(runnel_benchmarks PROPERTIES OUTPUT_NAME runnel-benchmarks)
target_include_directories(runnel_benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(runnel_benchmarks PRIVATE runnel_workloads Runnel::runnel benchmark::benchmark fmt::fmt
                                                OpenGL::OpenGL OpenGL::EGL bench_opencl)
set(CMAKE_REQUIRED_FLAGS -march=native)
check_cxx_source_compiles("int main() { return __AVX2__ + __FMA__; }" RUNNEL_HOST_HAS_AVX2)
if(OpenMP_CXX_FOUND AND RUNNEL_HOST_HAS_AVX2)
  target_sources(runnel_benchmarks PRIVATE workloads/native.cpp)
  set_source_files_properties(workloads/native.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffast-math")
  target_link_libraries(runnel_benchmarks PRIVATE OpenMP::OpenMP_CXX)
  target_compile_definitions(runnel_benchmarks PRIVATE RUNNEL_BENCH_NATIVE)
endif()
if(RUNNEL_BENCH_OPENCL)
  target_sources(runnel_benchmarks PRIVATE workloads/opencl.cpp)
endif()
runnel_add_benchmark_test("every variant gives the same answers" COMMAND runnel_benchmarks --small --rounds=1)
if(RUNNEL_BUILD_TESTS)
  set_property(TEST "bench: every variant gives the same answers" PROPERTY SKIP_REGULAR_EXPRESSION "need an OpenGL 4.5")
endif()
runnel_add_benchmark_test("and at full size" LONG COMMAND runnel_benchmarks --rounds=1)

# The standard library's parallel algorithms run on oneTBB.
runnel_add_benchmark(algorithms LINK bench_support bench_opencl TBB::tbb)
if(OpenBLAS_FOUND)
  target_link_libraries(bench_algorithms PRIVATE PkgConfig::OpenBLAS)
  target_compile_definitions(bench_algorithms PRIVATE RUNNEL_BENCH_OPENBLAS)
endif()
runnel_add_benchmark_test("the algorithms and their peers agree" LONG COMMAND bench_algorithms --small --rounds=1)

if(BenchFftw_FOUND)
  runnel_add_benchmark(fft EXCEPT fft/clfft.cpp LINK bench_support PkgConfig::BenchFftw)
  if(RUNNEL_BENCH_OPENCL AND clFFT_FOUND)
    target_sources(bench_fft PRIVATE fft/clfft.cpp)
    target_link_libraries(bench_fft PRIVATE PkgConfig::clFFT bench_opencl)
    target_compile_definitions(bench_fft PRIVATE RUNNEL_BENCH_CLFFT)
  endif()
  runnel_add_benchmark_test("the transforms and their peers agree" LONG COMMAND bench_fft --small --rounds=1)
else()
  message(STATUS "FFTW was not found, so runnel-bench-fft is not built")
endif()

runnel_add_benchmark(gpu EXCEPT gpu/peers/cublas.cpp gpu/peers/cufft.cpp LINK bench_support runnel_rows ${CMAKE_DL_LIBS})
runnel_add_benchmark_test("the rows for a GPU give the right answers" LONG COMMAND bench_gpu --small --rounds=1)
if(RUNNEL_BENCH_CUDA)
  add_subdirectory(gpu/peers)
endif()

runnel_add_benchmark(transfers LINK bench_support)
runnel_add_benchmark_test("transfers and images give the right answers" LONG COMMAND bench_transfers --small --rounds=1)

runnel_add_benchmark(sharing LINK bench_support OpenGL::OpenGL OpenGL::EGL)
runnel_add_benchmark_test("the state guard and wrapped objects" LONG COMMAND bench_sharing)

runnel_add_benchmark(checking LINK bench_support)

# The internals count the shaders that are compiled.
runnel_add_benchmark(programs LINK runnel_internal)

add_subdirectory(race)
add_subdirectory(mpi)
