include(Helpers.cmake)

add_library(runnel_test_support STATIC)
runnel_add_sources(runnel_test_support support)
target_link_libraries(runnel_test_support PUBLIC runnel_internal doctest::doctest)
target_compile_definitions(runnel_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# The tests' own code is quick to run and slow to optimise.
target_compile_options(runnel_test_support PUBLIC -O0)
set_source_files_properties(support/arithmetic.cpp support/interpreter.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_property(SOURCE support/command.cpp PROPERTY COMPILE_DEFINITIONS RUNNEL_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")

set(fragment_only RUNNEL_TEST_BACKENDS=fragment)

# The runtime

runnel_add_suite(stream)
runnel_add_suite(system)
runnel_add_suite(ir)
runnel_add_suite(language)
runnel_add_suite(launch)
runnel_add_suite(measure)

# The backends

runnel_add_suite(gl)
runnel_add_profile(gl 3.3 3.0)
runnel_add_profile(gl 4.3 3.1)

runnel_add_suite(cpu)

runnel_add_suite(size)
runnel_add_profile(size 3.3 3.0 "--test-case=a gather reaches*,a reduction over*,a long pass is*" ENV ${fragment_only})
runnel_add_test("size: algorithms on every small device" LONG ENV RUNNEL_TEST_THOROUGH=1
                COMMAND test_size "--test-case=a vout*,a sort*,an FFT*")
runnel_add_test("size: streams of gigabytes" LONG COMMAND test_size --no-skip "--test-case=huge*")
set_property(TEST "size: streams of gigabytes" PROPERTY RUN_SERIAL TRUE)
set_source_files_properties(size/huge_test.cpp PROPERTIES COMPILE_OPTIONS -O2)

runnel_add_suite(differential)
runnel_add_test("differential: a thousand more cases" LONG
                ENV RUNNEL_DIFFERENTIAL_FIRST=1000 RUNNEL_DIFFERENTIAL_COUNT=1000 COMMAND test_differential)

# The C++ API

runnel_add_suite(api)
runnel_add_profile(api 3.3 3.0 --source-file=*/map_test.cpp,*/async_test.cpp ENV ${fragment_only})
# Unlike llvmpipe, softpipe has a clock that events can use.
runnel_add_test("api: timed events on softpipe" ENV GALLIUM_DRIVER=softpipe ${fragment_only}
                COMMAND test_api "--test-case=timed events*")

runnel_add_suite(modules)
runnel_add_profile(modules 3.3 3.0 --source-file=*/check_test.cpp ENV ${fragment_only})

runnel_add_suite(transfers)
runnel_add_profile(transfers 3.3 3.0 --source-file=*/mapping_test.cpp ENV ${fragment_only})

runnel_add_suite(images)
runnel_add_profile(images 3.3 3.0 "--test-case=*every setup,*own position*" ENV ${fragment_only})
runnel_add_test("images: all formats on all backends" LONG COMMAND test_images --no-skip "--test-case=all formats*")

runnel_add_suite(sharing OpenGL::OpenGL OpenGL::EGL)
runnel_add_profile(sharing 3.3 3.0 --source-file-exclude=*/buffer_test.cpp "--test-case-exclude=*usual format*")
runnel_add_test("sharing: a long buffer on softpipe" ENV GALLIUM_DRIVER=softpipe
                COMMAND test_sharing "--test-case=a kernel reads the far end*")
runnel_add_test("sharing: with each backend on each API" LONG ENV RUNNEL_TEST_ALL_CONTEXTS=1 COMMAND test_sharing)

runnel_add_suite(shaders OpenGL::OpenGL OpenGL::EGL)
# It calls GL as an application does, and so cannot share a file with the backend's loader.
set_property(SOURCE shaders/borrowed_test.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
add_subdirectory(cache_user)
add_subdirectory(shader_linker)
add_dependencies(test_shaders cache_user cache_faults runnel_tool)
runnel_add_profile(shaders 3.3 3.0 "--test-case=a fragment shader*,uniforms may*,a loop that*,shaders? kernels*")
runnel_add_test("shaders: every format and setup" LONG COMMAND test_shaders --test-suite=long --no-skip)

runnel_add_suite(files runnel_io_internal)
add_dependencies(test_files runnel_tool)

add_subdirectory(fuzz)

# Faults

runnel_add_suite(faults OpenGL::OpenGL OpenGL::EGL)
runnel_add_profile(faults 3.3 3.0 "--test-case=wild:*" ENV ${fragment_only})
runnel_add_test("faults: wild kernels on softpipe" ENV GALLIUM_DRIVER=softpipe RUNNEL_TEST_BACKENDS=fragment,compute
                COMMAND test_faults "--test-case=wild:*")
runnel_add_test("faults: each call on the other backends and schedules" LONG
                COMMAND test_faults --test-suite=long --no-skip)
runnel_add_test("faults: 100,000 rounds" LONG ENV RUNNEL_TEST_ROUNDS=100000 COMMAND test_faults "--test-case=soak:*")

runnel_add_suite(threads)

# The algorithms

runnel_add_suite(algorithms)
runnel_add_test("algorithms: under every setup, and above 2^24 elements" LONG ENV RUNNEL_TEST_THOROUGH=1
                COMMAND test_algorithms)

runnel_add_suite(sorting)
runnel_add_profile(sorting 3.3 3.0 "--test-case=floats order*,doubles sort*,the algebra runs on small*"
                   ENV ${fragment_only})
runnel_add_test("sorting: on softpipe" ENV GALLIUM_DRIVER=softpipe RUNNEL_TEST_BACKENDS=compute
                COMMAND test_sorting "--test-case=the two zeros*,sort_by*")
runnel_add_test("sorting: every case under every setup" LONG ENV RUNNEL_TEST_THOROUGH=1 COMMAND test_sorting)
runnel_add_test("sorting: every case on OpenGL ES 3.1" LONG GLES 3.1 ENV RUNNEL_TEST_BACKENDS=compute RUNNEL_API=gles
                COMMAND test_sorting)

foreach(suite algorithms sorting)
  runnel_add_test("${suite}: every case on OpenGL 3.3" LONG GL 3.3 ENV ${fragment_only} COMMAND test_${suite})
  runnel_add_test("${suite}: every case on OpenGL ES 3.0" LONG GLES 3.0 ENV ${fragment_only} RUNNEL_API=gles
                  COMMAND test_${suite})
endforeach()

runnel_add_suite(fft PkgConfig::Fftw OpenGL::OpenGL OpenGL::EGL)
runnel_add_profile(fft 3.3 3.0 "--test-case=every length*,dual*" ENV ${fragment_only})
runnel_add_test("fft: in full" LONG COMMAND test_fft --no-skip "--test-case=in full*")

# The tools and Brook programs

runnel_add_suite(tools runnel_commands)
add_dependencies(test_tools runnel_tool runnel_brcc)

runnel_add_suite(input runnel_commands)
add_dependencies(test_input runnel_tool runnel_brcc)

runnel_add_suite(conformance)
add_dependencies(test_conformance runnel_tool)

add_subdirectory(brook)

runnel_add_suite(install)
add_dependencies(test_install runnel_tool runnel_brcc)

# The manual, and programs that check their own answers

runnel_add_suite(manual runnel_io_internal)
add_dependencies(test_manual runnel_tool)

file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  runnel_add_program(program_${name} ${source})
  runnel_add_program_test("program: ${name}" COMMAND program_${name})
endforeach()

add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/opengl opengl)
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/particles particles)

runnel_add_program(example_bloom ${PROJECT_SOURCE_DIR}/docs/examples/fft/bloom.cpp Runnel::io)
runnel_add_program_test("example: bloom" COMMAND example_bloom bloom.png)
