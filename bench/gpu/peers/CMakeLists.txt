# The plugins of runnel-bench-gpu. They compile and link without a GPU.

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
set(CMAKE_CUDA_STANDARD 17) # CMake knows no later one for CUDA before 3.25.2.
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

function(runnel_add_peer name source)
  add_library(peer_${name} MODULE ${source})
  target_include_directories(peer_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(peer_${name} PRIVATE CUDA::cudart_static ${ARGN})
  set_target_properties(peer_${name} PROPERTIES OUTPUT_NAME runnel-peer-${name} PREFIX ""
                                                LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(bench_gpu peer_${name})
endfunction()

runnel_add_peer(CUB cub.cu)
runnel_add_peer(cuFFT cufft.cpp CUDA::cufft)
runnel_add_peer(cuBLAS cublas.cpp CUDA::cublas)
