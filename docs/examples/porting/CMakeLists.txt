cmake_minimum_required(VERSION 3.22)
project(Expose CXX)
find_package(Runnel REQUIRED)

add_executable(expose main.cpp)
runnel_add_brook_sources(expose tone.brh tone.br measure.br)
target_link_libraries(expose PRIVATE Runnel::brook)
