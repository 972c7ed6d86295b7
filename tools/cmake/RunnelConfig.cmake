include("${CMAKE_CURRENT_LIST_DIR}/RunnelTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/RunnelKernels.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/RunnelBrook.cmake")

# A project that links this calls find_package(MPI) too.
if(NOT TARGET Runnel::mpi)
  add_library(Runnel::mpi INTERFACE IMPORTED)
  target_link_libraries(Runnel::mpi INTERFACE Runnel::runnel MPI::MPI_CXX)
endif()
