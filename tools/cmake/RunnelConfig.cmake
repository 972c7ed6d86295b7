include("${CMAKE_CURRENT_LIST_DIR}/RunnelTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/RunnelKernels.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/RunnelBrook.cmake")
