find_package(glfw3 QUIET)
runnel_add_gl_example(particles)

# The counts are primes, on each side of where the sort takes wider digits.
set(brief --check --frames=4 --height=120)
runnel_add_gl_example_test("particles are drawn in order, and none is lost" example_particles ${brief} --count=70001
                           --out=frames)
runnel_add_gl_example_test("particles on OpenGL 3.3" ${CMAKE_COMMAND} -E env MESA_GL_VERSION_OVERRIDE=3.3
                           MESA_GLSL_VERSION_OVERRIDE=330 $<TARGET_FILE:example_particles> ${brief} --count=10007 --out=frames-3.3)
runnel_add_gl_example_test("particles in a GLFW window" ${RUNNEL_XVFB_RUN} --auto-servernum
                           "--server-args=-screen 0 640x480x24" $<TARGET_FILE:example_particles> ${brief} --count=10007)
set_tests_properties("example: particles in a GLFW window" PROPERTIES FAIL_REGULAR_EXPRESSION "No window")
if(NOT glfw3_FOUND OR NOT RUNNEL_XVFB_RUN)
  set_property(TEST "example: particles in a GLFW window" PROPERTY DISABLED TRUE)
endif()
