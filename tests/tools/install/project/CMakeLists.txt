# A user's project, for tree_test.cpp and tools/scripts/check-packages. They add first.cpp and smooth.br
# from docs/examples.
cmake_minimum_required(VERSION 3.22)
project(User LANGUAGES CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Runnel GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Runnel)
else()
  find_package(Runnel 0.1 REQUIRED)
endif()

add_executable(first first.cpp)
target_link_libraries(first PRIVATE Runnel::runnel)

add_executable(typed typed.cxx)
target_compile_options(typed PRIVATE -Wall -Wextra -Werror)
target_link_libraries(typed PRIVATE Runnel::runnel Runnel::io)
runnel_add_kernels(typed shapes.br DEFINES OFFSET=100 INCLUDE_DIRS "odd headers")

add_executable(brook)
runnel_add_brook_sources(brook smooth.br)
target_link_libraries(brook PRIVATE Runnel::brook)
