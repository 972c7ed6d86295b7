target_sources(runnel_objects PRIVATE registry.cpp)
add_subdirectory(cpu)
