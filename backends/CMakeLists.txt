runnel_add_layer(shader shader USES runnel_plan ${RUNNEL_SHADERC} ${RUNNEL_GLSLANG_LIMITS} glslang::glslang glslang::SPIRV
                                    SPIRV-Tools-opt)
# The system's GL headers are on every include path, so this layer gets others in front of them.
foreach(header EGL/egl.h GL/gl.h GL/glcorearb.h GLES2/gl2.h GLES3/gl3.h)
  file(CONFIGURE OUTPUT no-gl/${header} CONTENT "#error backends/shader may not use GL\n")
endforeach()
target_include_directories(runnel_shader PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/no-gl)

add_subdirectory(gl)
runnel_add_layer(fragment fragment USES runnel_gl)
runnel_add_layer(compute compute USES runnel_gl)
# It needs no MPI. All that does is in <runnel/mpi.hpp>.
runnel_add_layer(ranks mpi USES runnel_calls)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_library(runnel_mpi INTERFACE)
  add_library(Runnel::mpi ALIAS runnel_mpi)
  target_link_libraries(runnel_mpi INTERFACE Runnel::runnel MPI::MPI_CXX)
endif()

runnel_add_layer(registry registry USES runnel_fragment runnel_compute runnel_ranks)
if(RUNNEL_CPU_BACKEND)
  add_subdirectory(cpu)
  target_link_libraries(runnel_registry PUBLIC runnel_cpu)
  target_compile_definitions(runnel_registry PRIVATE RUNNEL_CPU_BACKEND)
elseif(RUNNEL_BUILD_TESTS)
  message(FATAL_ERROR "RUNNEL_BUILD_TESTS needs RUNNEL_CPU_BACKEND")
endif()
