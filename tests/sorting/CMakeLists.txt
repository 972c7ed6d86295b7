add_executable(test_sorting)
runnel_add_sources(test_sorting .)
target_link_libraries(test_sorting PRIVATE runnel_test_support)
doctest_discover_tests(test_sorting TEST_PREFIX "sorting: ")

runnel_add_profile(sorting 3.3 3.0 "--test-case=floats order*,doubles sort*,the algebra runs on small*")
set_property(TEST "sorting: on OpenGL 3.3 and OpenGL ES 3.0" APPEND PROPERTY ENVIRONMENT RUNNEL_TEST_BACKENDS=fragment)

add_test(NAME "sorting: on softpipe" COMMAND test_sorting "--test-case=the two zeros*,sort_by*")
set_property(TEST "sorting: on softpipe" PROPERTY ENVIRONMENT GALLIUM_DRIVER=softpipe RUNNEL_TEST_BACKENDS=compute)

# The whole suite, with the given variables set.
function(runnel_add_long_sorting_test title)
  add_test(NAME "sorting: ${title}" COMMAND test_sorting)
  set_tests_properties("sorting: ${title}" PROPERTIES LABELS long TIMEOUT 3600 ENVIRONMENT "${ARGN}")
endfunction()

runnel_add_long_sorting_test("every case under every setup" RUNNEL_TEST_THOROUGH=1)
runnel_add_long_sorting_test("every case on OpenGL 3.3" RUNNEL_TEST_BACKENDS=fragment MESA_GL_VERSION_OVERRIDE=3.3
                             MESA_GLSL_VERSION_OVERRIDE=330)
runnel_add_long_sorting_test("every case on OpenGL ES 3.0" RUNNEL_TEST_BACKENDS=fragment RUNNEL_API=gles
                             MESA_GLES_VERSION_OVERRIDE=3.0)
runnel_add_long_sorting_test("every case on OpenGL ES 3.1" RUNNEL_TEST_BACKENDS=compute RUNNEL_API=gles
                             MESA_GLES_VERSION_OVERRIDE=3.1)
