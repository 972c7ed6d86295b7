# Applications that draw with OpenGL. Each checks its own results, and writes a picture to this build folder.
find_package(glfw3 QUIET)
find_program(RUNNEL_XVFB_RUN xvfb-run)

function(runnel_add_gl_example name)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE Runnel::runnel Runnel::io OpenGL::OpenGL OpenGL::EGL)
  target_compile_options(example_${name} PRIVATE -O0)
  if(glfw3_FOUND)
    target_link_libraries(example_${name} PRIVATE glfw)
    target_compile_definitions(example_${name} PRIVATE EXAMPLE_HAS_GLFW)
  endif()
endfunction()

function(runnel_add_gl_example_test title)
  add_test(NAME "example: ${title}" COMMAND ${ARGN})
  set_property(TEST "example: ${title}" PROPERTY ENVIRONMENT RUNNEL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

runnel_add_gl_example(mesh)
runnel_add_gl_example_test("a mesh, drawn with shaders" example_mesh mesh.png)
runnel_add_gl_example_test("a mesh, drawn with the fixed pipeline" example_mesh mesh-fixed.png --fixed)
runnel_add_gl_example_test("a mesh, drawn in a GLFW window" ${RUNNEL_XVFB_RUN} --auto-servernum
                           "--server-args=-screen 0 640x480x24" $<TARGET_FILE:example_mesh> mesh-window.png --window)
if(NOT glfw3_FOUND OR NOT RUNNEL_XVFB_RUN)
  set_property(TEST "example: a mesh, drawn in a GLFW window" PROPERTY DISABLED TRUE)
endif()

runnel_add_gl_example(tone_map)
runnel_add_gl_example_test("a tone-mapped frame" example_tone_map tone-map.png)
