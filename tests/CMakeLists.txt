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
set(gl_libraries OpenGL::OpenGL OpenGL::EGL)

# runtime

foreach(layer support ir language stream plan execute calls measure)
  runnel_add_suite(${layer} runtime/${layer})
endforeach()
runnel_run_on_oldest_gl(calls TAG oldest-gl ENV ${fragment_only})
# Unlike llvmpipe, softpipe has a clock that events can use.
runnel_run_again(calls "timed events on softpipe" TAG softpipe ENV GALLIUM_DRIVER=softpipe ${fragment_only})

runnel_add_suite(numbers runtime/numbers)
runnel_run_on_oldest_gl(numbers TAG oldest-gl ENV ${fragment_only})
runnel_run_again(numbers "every function through every kind of shader" TAG long LONG)

foreach(area modules transfers images)
  runnel_add_suite(${area} runtime/api/${area})
  runnel_run_on_oldest_gl(${area} TAG oldest-gl ENV ${fragment_only})
endforeach()
runnel_run_again(images "all formats on all backends" TAG long LONG)
runnel_add_suite(threads runtime/api/threads)

runnel_add_suite(io runtime/io runnel_io_internal)
add_dependencies(test_io runnel_tool)

add_subdirectory(runtime/brook)

# backends

foreach(backend shader cpu buffers)
  runnel_add_suite(${backend} backends/${backend})
endforeach()
add_dependencies(test_cpu runnel_tool)

runnel_add_suite(mpi backends/mpi runnel_io_internal)
add_dependencies(test_mpi runnel_tool)
runnel_run_again(mpi "all conformance programs" TAG long LONG)

runnel_add_suite(gl_context backends/gl/context)
runnel_run_on_oldest_gl(gl_context)
runnel_run_again(gl_context "on OpenGL 4.3 and OpenGL ES 3.1" GL 4.3 GLES 3.1)

runnel_add_suite(gl_run backends/gl/run)
runnel_run_on_oldest_gl(gl_run TAG oldest-gl ENV ${fragment_only})
runnel_run_again(gl_run "algorithms on every small device" TAG thorough LONG ENV RUNNEL_TEST_THOROUGH=1)
runnel_run_again(gl_run "streams of gigabytes" TAG long LONG)
set_property(TEST "gl_run: streams of gigabytes" PROPERTY RUN_SERIAL TRUE)
set_source_files_properties(backends/gl/run/huge_test.cpp PROPERTIES COMPILE_OPTIONS -O2)

runnel_add_suite(gl_interop backends/gl/interop ${gl_libraries})
runnel_run_on_oldest_gl(gl_interop TAG oldest-gl)
runnel_run_again(gl_interop "a long buffer on softpipe" TAG softpipe ENV GALLIUM_DRIVER=softpipe)
runnel_run_again(gl_interop "with each backend on each API" LONG ENV RUNNEL_TEST_ALL_CONTEXTS=1)

runnel_add_suite(gl_raw backends/gl/raw ${gl_libraries})
# It calls GL as an application does, and so cannot share a file with the backend's loader.
set_property(SOURCE backends/gl/raw/borrowed_test.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(test_gl_raw cache_user cache_faults runnel_tool)
runnel_run_on_oldest_gl(gl_raw TAG oldest-gl)
runnel_run_again(gl_raw "every format and setup" TAG long LONG)

# kernels

runnel_add_suite(algorithms kernels/algorithms)
runnel_run_again(algorithms "under every setup, and above 2^24 elements" LONG ENV RUNNEL_TEST_THOROUGH=1)

runnel_add_suite(sorting kernels/sorting)
runnel_run_on_oldest_gl(sorting TAG oldest-gl ENV ${fragment_only})
runnel_run_again(sorting "on softpipe" TAG softpipe ENV GALLIUM_DRIVER=softpipe RUNNEL_TEST_BACKENDS=compute)
runnel_run_again(sorting "every case under every setup" LONG ENV RUNNEL_TEST_THOROUGH=1)
runnel_run_again(sorting "every case on OpenGL ES 3.1" LONG GLES 3.1 ENV RUNNEL_TEST_BACKENDS=compute RUNNEL_API=gles)

foreach(suite algorithms sorting)
  runnel_run_again(${suite} "every case on OpenGL 3.3" LONG GL 3.3 ENV ${fragment_only})
  runnel_run_again(${suite} "every case on OpenGL ES 3.0" LONG GLES 3.0 ENV ${fragment_only} RUNNEL_API=gles)
endforeach()

runnel_add_suite(numpy kernels/numpy)
runnel_run_again(numpy "many more cases" LONG ENV RUNNEL_TEST_THOROUGH=1)
runnel_run_again(numpy "on OpenGL 3.3" LONG GL 3.3 ENV ${fragment_only})

runnel_add_suite(fft kernels/fft PkgConfig::Fftw ${gl_libraries})
runnel_run_on_oldest_gl(fft TAG oldest-gl ENV ${fragment_only})
runnel_run_again(fft "in full" TAG long LONG)

# tools

foreach(area commands input install)
  runnel_add_suite(${area} tools/${area} runnel_commands)
  add_dependencies(test_${area} runnel_tool runnel_brcc)
endforeach()

# The product as a whole

runnel_add_suite(conformance conformance)
add_dependencies(test_conformance runnel_tool)

runnel_add_suite(differential differential)
runnel_run_again(differential "a thousand more cases" LONG ENV RUNNEL_DIFFERENTIAL_FIRST=1000
                 RUNNEL_DIFFERENTIAL_COUNT=1000)

runnel_add_suite(faults faults ${gl_libraries})
runnel_run_on_oldest_gl(faults TAG wild ENV ${fragment_only})
runnel_run_again(faults "wild kernels on softpipe" TAG wild ENV GALLIUM_DRIVER=softpipe
                 RUNNEL_TEST_BACKENDS=fragment,compute)
runnel_run_again(faults "each call on the other backends and schedules" TAG long LONG)
runnel_run_again(faults "100,000 rounds" TAG thorough LONG ENV RUNNEL_TEST_ROUNDS=100000)

add_subdirectory(fuzz)

runnel_add_suite(manual manual runnel_io_internal)
add_dependencies(test_manual runnel_tool)

# Programs that the tests start, and programs that check their own answers

add_subdirectory(programs/cache_user)
add_subdirectory(programs/shader_linker)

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

foreach(example flow poisson fluid kmeans)
  runnel_add_program(example_${example} ${PROJECT_SOURCE_DIR}/docs/examples/science/${example}.cpp Runnel::io)
  foreach(backend fragment compute cpu)
    # Each backend has a folder of its own for the files that they write.
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/science/${backend})
    file(MAKE_DIRECTORY ${folder})
    runnel_add_program_test("example: ${example} on ${backend}" ENV RUNNEL_BACKEND=${backend} COMMAND example_${example})
    set_property(TEST "example: ${example} on ${backend}" PROPERTY WORKING_DIRECTORY ${folder})
  endforeach()
endforeach()
