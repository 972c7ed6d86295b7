runnel_add_sources(runnel_objects ir language launch measure stream support)
target_sources(runnel_objects PRIVATE open_device.cpp)
target_compile_definitions(runnel_objects PRIVATE RUNNEL_VERSION="${PROJECT_VERSION}")

target_include_directories(runnel_objects SYSTEM PUBLIC ${RUNNEL_XXHASH_INCLUDE_DIR})
target_link_libraries(runnel_objects PUBLIC ${RUNNEL_XXHASH})

add_subdirectory(brook)
add_subdirectory(io)
