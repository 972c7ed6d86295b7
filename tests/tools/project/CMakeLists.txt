# A user's project, which package_test.cpp builds against an installed tree.
cmake_minimum_required(VERSION 3.22)
project(User LANGUAGES CXX)

find_package(Runnel 0.1 REQUIRED)

add_executable(first first.cpp)
target_link_libraries(first PRIVATE Runnel::runnel)

add_executable(typed typed.cxx)
target_compile_options(typed PRIVATE -Wall -Wextra -Werror)
target_link_libraries(typed PRIVATE Runnel::runnel Runnel::io)
runnel_add_kernels(typed shapes.br DEFINES OFFSET=100 INCLUDE_DIRS "odd headers")
