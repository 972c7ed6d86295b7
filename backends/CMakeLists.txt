target_sources(runnel_objects PRIVATE registry.cpp)
