target_sources(runnel_objects PRIVATE registry.cpp)
add_subdirectory(cpu)
add_subdirectory(gl)
