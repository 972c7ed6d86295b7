runnel_add_sources(runnel_objects ir language launch measure stream support)
target_sources(runnel_objects PRIVATE open_device.cpp)
target_compile_definitions(runnel_objects PRIVATE RUNNEL_VERSION="${PROJECT_VERSION}")

find_library(XXHASH_LIBRARY xxhash REQUIRED)
target_link_libraries(runnel_objects PUBLIC ${XXHASH_LIBRARY})

add_subdirectory(brook)
add_subdirectory(io)
