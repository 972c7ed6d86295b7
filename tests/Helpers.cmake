# How tests are built and registered. `bench` and `docs/examples` use these too.

include(${doctest_DIR}/doctest.cmake)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_LIST_DIR}/Environment.cmake)

# runnel_add_suite(NAME FOLDER [LIBRARY...])
# Builds the sources in a folder into the doctest program test_NAME, and registers each of its cases.
function(runnel_add_suite name folder)
  add_executable(test_${name})
  runnel_add_sources(test_${name} ${folder})
  target_link_libraries(test_${name} PRIVATE runnel_test_support ${ARGN})
  doctest_discover_tests(test_${name} TEST_PREFIX "${name}: " PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# runnel_add_test(NAME [LONG] [GL VERSION] [GLES VERSION] [ENV VARIABLE=VALUE...] COMMAND PROGRAM [ARGUMENT...])
# GL and GLES hold Mesa to older versions. A LONG test runs only with `tools/check --long`.
function(runnel_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg LONG "GL;GLES" "ENV;COMMAND")
  if(arg_GL)
    string(REPLACE "." "" glsl "${arg_GL}0")
    list(APPEND arg_ENV MESA_GL_VERSION_OVERRIDE=${arg_GL} MESA_GLSL_VERSION_OVERRIDE=${glsl})
  endif()
  if(arg_GLES)
    list(APPEND arg_ENV MESA_GLES_VERSION_OVERRIDE=${arg_GLES})
  endif()
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_property(TEST ${name} PROPERTY ENVIRONMENT ${arg_ENV})
  set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 77)
  if(arg_LONG)
    set_tests_properties(${name} PROPERTIES LABELS long TIMEOUT 3600)
  endif()
endfunction()

# runnel_run_again(SUITE DESCRIPTION [TAG NAME] [OPTION...])
# Runs a suite, or its cases with a tag of support/tags.hpp, with the options of runnel_add_test.
function(runnel_run_again suite description)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" TAG "")
  if(arg_TAG)
    set(selection --test-suite=${arg_TAG} --no-skip)
  endif()
  runnel_add_test("${suite}: ${description}" ${arg_UNPARSED_ARGUMENTS} COMMAND test_${suite} ${selection})
endfunction()

function(runnel_run_on_oldest_gl suite)
  runnel_run_again(${suite} "on OpenGL 3.3 and OpenGL ES 3.0" GL 3.3 GLES 3.0 ${ARGN})
endfunction()

# runnel_add_program(TARGET SOURCE [LIBRARY...])
# Builds a program that uses the shared library as an application does.
function(runnel_add_program target source)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE Runnel::runnel ${ARGN})
  target_compile_options(${target} PRIVATE -O0)
endfunction()

# Takes the arguments of runnel_add_test, and keeps such a program out of the user's own cache.
function(runnel_add_program_test name)
  runnel_add_test(${name} ENV RUNNEL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache ${ARGN})
endfunction()
