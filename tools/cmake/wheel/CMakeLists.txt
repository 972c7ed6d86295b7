# Stands in for the project while scikit-build-core packs a wheel from a finished build, RUNNEL_BUILD.
cmake_minimum_required(VERSION 3.22)
project(RunnelWheel LANGUAGES NONE)

add_custom_target(runnel_python_package)
install(SCRIPT ${RUNNEL_BUILD}/runtime/python/cmake_install.cmake COMPONENT python)
