cmake_minimum_required(VERSION 3.22)
project(
  Runnel
  VERSION 0.1.0
  DESCRIPTION "Stream computing on OpenGL, in the style of BrookGPU"
  LANGUAGES C CXX)

# A release keeps the source interface of earlier ones, but may add fields to structs.
set(RUNNEL_SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

option(RUNNEL_BUILD_TESTS "Build the tests" OFF)
option(RUNNEL_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(RUNNEL_INSTALL "Give Runnel's files to `cmake --install`" ${PROJECT_IS_TOP_LEVEL})
option(RUNNEL_CPU_BACKEND "Build the CPU backend, which the tests need" ON)
option(RUNNEL_PYTHON "Build the Python package, which needs nanobind and RUNNEL_INSTALL" OFF)
option(RUNNEL_WERROR "Treat warnings as errors" OFF)
option(RUNNEL_UNITY_BUILD "Compile each folder as one file, which halves a full build" ON)
option(RUNNEL_SHARED_INTERNALS "Let the tools and tests share one copy of the library; not for installing" OFF)

include(tools/cmake/BuildSettings.cmake)
include(tools/cmake/Sanitizers.cmake)
include(tools/cmake/Dependencies.cmake)
include(tools/cmake/RunnelBrook.cmake)
include(tools/cmake/RunnelKernels.cmake)

# The library with its internals reachable, for the tools and tests. Each layer adds itself to both.
if(RUNNEL_SHARED_INTERNALS)
  add_library(runnel_internal SHARED)
else()
  add_library(runnel_internal STATIC)
endif()
target_include_directories(runnel_internal PUBLIC ${PROJECT_SOURCE_DIR})

runnel_add_shared_library(runnel)
add_library(Runnel::runnel ALIAS runnel)
target_include_directories(runnel INTERFACE "$<BUILD_INTERFACE:${RUNNEL_PUBLIC_INCLUDE_DIRS}>")
target_compile_features(runnel INTERFACE cxx_std_20)
if(RUNNEL_SANITIZE)
  target_link_options(runnel INTERFACE -fsanitize=${RUNNEL_SANITIZE})
endif()
set_target_properties(runnel PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${RUNNEL_SOVERSION})

add_subdirectory(runtime)
add_subdirectory(backends)
add_subdirectory(kernels)
add_subdirectory(tools)
if(RUNNEL_INSTALL)
  include(tools/cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(tools/cmake/Packages.cmake)
  endif()
endif()
if(RUNNEL_PYTHON)
  add_subdirectory(runtime/python)
endif()
if(RUNNEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RUNNEL_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
