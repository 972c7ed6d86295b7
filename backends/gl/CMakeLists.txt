# The loader. `--mx` gives each context a function table of its own.
set(glad_dir ${CMAKE_CURRENT_BINARY_DIR}/glad)
set(glad_extensions GL_ARB_gl_spirv GL_EXT_texture_buffer GL_OES_texture_buffer)
list(JOIN glad_extensions "," glad_extensions)
add_custom_command(
  OUTPUT ${glad_dir}/src/gl.c ${glad_dir}/include/glad/gl.h
  COMMAND ${RUNNEL_GLAD} --reproducible --quiet --out-path ${glad_dir} --merge --api gl:core=4.6,gles2=3.2
          --extensions ${glad_extensions} c --mx
  COMMENT "Generating the OpenGL loader"
  VERBATIM)
add_library(runnel_glad STATIC ${glad_dir}/src/gl.c)
target_include_directories(runnel_glad SYSTEM PUBLIC ${glad_dir}/include)
target_compile_options(runnel_glad PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/context/glad_names.h)

runnel_add_layer(gl . USES runnel_shader runnel_measure runnel_glad ${RUNNEL_SPIRV_CROSS})
target_include_directories(runnel_gl SYSTEM PUBLIC ${RUNNEL_EGL_INCLUDE_DIR} PRIVATE ${RUNNEL_SPIRV_CROSS_INCLUDE_DIR})
