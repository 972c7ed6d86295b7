find_package(doctest REQUIRED)

add_library(runnel_test_support STATIC)
runnel_add_sources(runnel_test_support support)
target_link_libraries(runnel_test_support PUBLIC runnel_internal doctest::doctest)
target_compile_definitions(runnel_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# The tests' own code is quick to run and slow to optimise.
target_compile_options(runnel_test_support PUBLIC -O0)
set_source_files_properties(support/arithmetic.cpp support/interpreter.cpp PROPERTIES COMPILE_OPTIONS -O2)

# Builds the sources in a folder into one doctest program, and registers each of its cases.
include(${doctest_DIR}/doctest.cmake)
function(runnel_add_suite folder)
  add_executable(test_${folder})
  runnel_add_sources(test_${folder} ${folder})
  target_link_libraries(test_${folder} PRIVATE runnel_test_support ${ARGN})
  doctest_discover_tests(test_${folder} TEST_PREFIX "${folder}: ")
endfunction()

runnel_add_suite(stream)
runnel_add_suite(system)
runnel_add_suite(ir)
runnel_add_suite(launch)

# Runs a whole suite again, with Mesa held to older versions of OpenGL and OpenGL ES.
function(runnel_add_profile folder gl gles)
  string(REPLACE "." "" glsl "${gl}0")
  set(name "${folder}: on OpenGL ${gl} and OpenGL ES ${gles}")
  add_test(NAME ${name} COMMAND test_${folder} ${ARGN})
  set_property(TEST ${name} PROPERTY ENVIRONMENT MESA_GL_VERSION_OVERRIDE=${gl} MESA_GLSL_VERSION_OVERRIDE=${glsl}
                                     MESA_GLES_VERSION_OVERRIDE=${gles})
endfunction()

runnel_add_suite(gl)
runnel_add_profile(gl 3.3 3.0)
runnel_add_profile(gl 4.3 3.1)
runnel_add_suite(cpu)
runnel_add_suite(differential)
runnel_add_suite(language)
runnel_add_suite(algorithms)
add_subdirectory(sorting)
add_subdirectory(manual)
runnel_add_suite(modules)
runnel_add_profile(modules 3.3 3.0 --source-file=*/check_test.cpp)
set_property(TEST "modules: on OpenGL 3.3 and OpenGL ES 3.0" APPEND PROPERTY ENVIRONMENT RUNNEL_TEST_BACKENDS=fragment)

set_property(SOURCE support/command.cpp PROPERTY COMPILE_DEFINITIONS RUNNEL_SOURCE_ROOT="${PROJECT_SOURCE_DIR}"
                                                 RUNNEL_BUILD_ROOT="${PROJECT_BINARY_DIR}")
runnel_add_suite(conformance)
runnel_add_suite(measure)
runnel_add_suite(tools runnel_commands)
add_dependencies(test_conformance runnel_tool)
add_dependencies(test_tools runnel_tool brcc)

runnel_add_suite(files runnel_io_internal)
add_dependencies(test_files runnel_tool)

runnel_add_suite(transfers)
runnel_add_profile(transfers 3.3 3.0 --source-file=*/mapping_test.cpp)
set_property(TEST "transfers: on OpenGL 3.3 and OpenGL ES 3.0" APPEND PROPERTY ENVIRONMENT RUNNEL_TEST_BACKENDS=fragment)

runnel_add_suite(images)
runnel_add_profile(images 3.3 3.0 "--test-case=*every setup,*own position*")
set_property(TEST "images: on OpenGL 3.3 and OpenGL ES 3.0" APPEND PROPERTY ENVIRONMENT RUNNEL_TEST_BACKENDS=fragment)
add_test(NAME "images: all formats on all backends" COMMAND test_images --no-skip "--test-case=all formats*")
set_tests_properties("images: all formats on all backends" PROPERTIES LABELS long TIMEOUT 1800)

runnel_add_suite(api)
runnel_add_profile(api 3.3 3.0 --source-file=*/map_test.cpp,*/async_test.cpp)
set_property(TEST "api: on OpenGL 3.3 and OpenGL ES 3.0" APPEND PROPERTY ENVIRONMENT RUNNEL_TEST_BACKENDS=fragment)
# Unlike llvmpipe, softpipe has a clock that events can use.
add_test(NAME "api: timed events on softpipe" COMMAND test_api "--test-case=timed events*")
set_property(TEST "api: timed events on softpipe" PROPERTY ENVIRONMENT GALLIUM_DRIVER=softpipe
                                                           RUNNEL_TEST_BACKENDS=fragment)
set_property(SOURCE api/manual_test.cpp PROPERTY COMPILE_DEFINITIONS RUNNEL_DOCS_DIR="${PROJECT_SOURCE_DIR}/docs")

# Programs that use the shared library as an application does, and check their own answers.
file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp ${PROJECT_SOURCE_DIR}/docs/examples/api/*.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(program_${name} ${source})
  target_link_libraries(program_${name} PRIVATE Runnel::runnel)
  target_compile_options(program_${name} PRIVATE -O0)
  add_test(NAME "program: ${name}" COMMAND program_${name})
  set_property(TEST "program: ${name}" PROPERTY ENVIRONMENT RUNNEL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endforeach()

add_subdirectory(brook)

find_package(OpenGL REQUIRED COMPONENTS OpenGL EGL)
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/opengl opengl)
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/particles particles)
runnel_add_suite(sharing OpenGL::OpenGL OpenGL::EGL)
runnel_add_profile(sharing 3.3 3.0 --source-file-exclude=*/buffer_test.cpp --test-case-exclude=*usual\ format*)
add_test(NAME "sharing: a long buffer on softpipe" COMMAND test_sharing "--test-case=a kernel reads the far end*")
set_property(TEST "sharing: a long buffer on softpipe" PROPERTY ENVIRONMENT GALLIUM_DRIVER=softpipe)
add_test(NAME "sharing: with each backend on each API" COMMAND test_sharing)
set_tests_properties("sharing: with each backend on each API" PROPERTIES LABELS long ENVIRONMENT RUNNEL_TEST_ALL_CONTEXTS=1)

find_package(PkgConfig REQUIRED)
pkg_check_modules(Fftw REQUIRED IMPORTED_TARGET fftw3)
runnel_add_suite(fft PkgConfig::Fftw OpenGL::OpenGL OpenGL::EGL)
runnel_add_profile(fft 3.3 3.0 "--test-case=every length*,dual*")
set_property(TEST "fft: on OpenGL 3.3 and OpenGL ES 3.0" APPEND PROPERTY ENVIRONMENT RUNNEL_TEST_BACKENDS=fragment)
add_test(NAME "fft: in full" COMMAND test_fft --no-skip "--test-case=in full*")
set_tests_properties("fft: in full" PROPERTIES LABELS long TIMEOUT 3600)
add_executable(example_bloom ${PROJECT_SOURCE_DIR}/docs/examples/fft/bloom.cpp)
target_link_libraries(example_bloom PRIVATE Runnel::io)
target_compile_options(example_bloom PRIVATE -O0)
add_test(NAME "example: bloom" COMMAND example_bloom bloom.png)
set_property(TEST "example: bloom" PROPERTY ENVIRONMENT RUNNEL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

runnel_add_suite(shaders OpenGL::OpenGL OpenGL::EGL)
add_subdirectory(cache_user)
add_dependencies(test_shaders cache_user cache_faults runnel_tool)
runnel_add_profile(shaders 3.3 3.0 "--test-case=a fragment shader*,uniforms may*,a loop that*,shaders? kernels*")
add_test(NAME "shaders: every format and setup" COMMAND test_shaders --test-suite=long --no-skip)
set_tests_properties("shaders: every format and setup" PROPERTIES LABELS long)

# `tools/check --long` runs the tests with this label too.
add_test(NAME "differential: a thousand more cases" COMMAND test_differential)
set_tests_properties(
  "differential: a thousand more cases"
  PROPERTIES LABELS long TIMEOUT 3600 ENVIRONMENT "RUNNEL_DIFFERENTIAL_FIRST=1000;RUNNEL_DIFFERENTIAL_COUNT=1000")

# The algorithms again, in another environment.
function(runnel_add_long_algorithms title)
  add_test(NAME "algorithms: ${title}" COMMAND test_algorithms)
  set_tests_properties("algorithms: ${title}" PROPERTIES LABELS long TIMEOUT 3600 ENVIRONMENT "${ARGN}")
endfunction()
runnel_add_long_algorithms("under every setup, and above 2^24 elements" RUNNEL_TEST_THOROUGH=1)
runnel_add_long_algorithms("on OpenGL 3.3" RUNNEL_TEST_BACKENDS=fragment MESA_GL_VERSION_OVERRIDE=3.3
                           MESA_GLSL_VERSION_OVERRIDE=330)
runnel_add_long_algorithms("on OpenGL ES 3.0" RUNNEL_TEST_BACKENDS=fragment RUNNEL_API=gles
                           MESA_GLES_VERSION_OVERRIDE=3.0)
