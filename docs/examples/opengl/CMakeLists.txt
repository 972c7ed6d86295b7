# Applications that draw with OpenGL. Each checks its own results, and writes a picture to this build folder.
find_package(glfw3 QUIET)
find_program(RUNNEL_XVFB_RUN xvfb-run)

function(runnel_add_gl_example name)
  runnel_add_program(example_${name} ${name}.cpp Runnel::io OpenGL::OpenGL OpenGL::EGL)
  if(glfw3_FOUND)
    target_link_libraries(example_${name} PRIVATE glfw)
    target_compile_definitions(example_${name} PRIVATE EXAMPLE_HAS_GLFW)
  endif()
endfunction()

# Runs an example on a virtual display.
function(runnel_add_window_test name target)
  runnel_add_program_test(${name} COMMAND ${RUNNEL_XVFB_RUN} --auto-servernum "--server-args=-screen 0 640x480x24"
                                          $<TARGET_FILE:${target}> ${ARGN})
  set_property(TEST ${name} PROPERTY FAIL_REGULAR_EXPRESSION "No window")
  # GLX unloads the driver before exit, so LeakSanitizer cannot tell whose its leaks are.
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
  if(NOT glfw3_FOUND OR NOT RUNNEL_XVFB_RUN)
    set_property(TEST ${name} PROPERTY DISABLED TRUE)
  endif()
endfunction()

runnel_add_gl_example(mesh)
runnel_add_program_test("example: a mesh, drawn with shaders" COMMAND example_mesh mesh.png)
runnel_add_program_test("example: a mesh, drawn with the fixed pipeline" COMMAND example_mesh mesh-fixed.png --fixed)
runnel_add_window_test("example: a mesh, drawn in a GLFW window" example_mesh mesh-window.png --window)

runnel_add_gl_example(tone_map)
runnel_add_program_test("example: a tone-mapped frame" COMMAND example_tone_map tone-map.png)
