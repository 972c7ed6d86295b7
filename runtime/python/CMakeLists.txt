# The Python package. `cmake --install --component python` lays it out as the wheel holds it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "RUNNEL_PYTHON needs nanobind. Run: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

nanobind_add_module(runnel_python NB_DOMAIN runnel NB_SUPPRESS_WARNINGS)
runnel_add_sources(runnel_python native)
runnel_show_sources(runnel_python native)
target_link_libraries(runnel_python PRIVATE runnel runnel_io Threads::Threads)
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON)
set_target_properties(runnel_python PROPERTIES OUTPUT_NAME _native BUILD_WITH_INSTALL_RPATH ON
                                               INSTALL_RPATH "$ORIGIN/prefix/lib")

add_custom_target(runnel_python_package)
add_dependencies(runnel_python_package runnel_python runnel_tool runnel_brcc)

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY runnel DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)
install(TARGETS runnel_python LIBRARY DESTINATION runnel ${in_wheel})

# `runnel run` builds programs against the tree under runnel/prefix. A wheel holds no links, so each library
# has the name that the loader asks for, and a linker script stands for its plain name.
set(prefix runnel/prefix)
install(TARGETS runnel_tool runnel_brcc RUNTIME DESTINATION ${prefix}/bin ${in_wheel})
foreach(library runnel runnel_io)
  string(REPLACE _ - name lib${library}.so)
  install(PROGRAMS $<TARGET_FILE:${library}> DESTINATION ${prefix}/lib RENAME ${name}.${RUNNEL_SOVERSION} ${in_wheel})
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name} "INPUT(${name}.${RUNNEL_SOVERSION})\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${prefix}/lib ${in_wheel})
endforeach()
install(PROGRAMS ${PROJECT_BINARY_DIR}/lib/librunnel-brook.so DESTINATION ${prefix}/lib ${in_wheel})
install(FILES ${PROJECT_SOURCE_DIR}/tools/cmake/libbrook.ld DESTINATION ${prefix}/lib RENAME libbrook.so ${in_wheel})
foreach(folder IN LISTS RUNNEL_PUBLIC_INCLUDE_DIRS ITEMS ${PROJECT_SOURCE_DIR}/runtime/brook/include)
  install(DIRECTORY ${folder}/ DESTINATION ${prefix}/include ${in_wheel})
endforeach()

set(llvm_names "")
foreach(version RANGE 15 22)
  list(APPEND llvm_names libLLVM-${version}.so.1 libLLVM.so.${version}.1)
endforeach()
find_library(RUNNEL_WHEEL_LLVM NAMES ${llvm_names} DOC "The LLVM library that a repaired wheel brings")
if(RUNNEL_CPU_BACKEND AND RUNNEL_WHEEL_LLVM)
  add_library(runnel_llvm MODULE llvm_link.cpp)
  target_link_libraries(runnel_llvm PRIVATE ${RUNNEL_WHEEL_LLVM})
  target_link_options(runnel_llvm PRIVATE LINKER:--no-as-needed)
  set_target_properties(runnel_llvm PROPERTIES OUTPUT_NAME runnel-llvm)
  add_dependencies(runnel_python_package runnel_llvm)
  install(TARGETS runnel_llvm LIBRARY DESTINATION ${prefix}/lib/runnel ${in_wheel})
endif()

configure_file(notices.cmake.in notices.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/notices.cmake ${in_wheel})
