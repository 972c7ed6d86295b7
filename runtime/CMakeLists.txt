runnel_add_sources(runnel_objects ir language launch measure stream support)
# One unit, so that a call is inlined on its way through these folders.
file(GLOB_RECURSE launch_sources launch/*.cpp)
set_source_files_properties(${launch_sources} TARGET_DIRECTORY runnel_objects PROPERTIES UNITY_GROUP runtime_launch)
target_sources(runnel_objects PRIVATE open_device.cpp)
target_compile_definitions(runnel_objects PRIVATE RUNNEL_VERSION="${PROJECT_VERSION}")

target_include_directories(runnel_objects SYSTEM PUBLIC ${RUNNEL_XXHASH_INCLUDE_DIR})
target_link_libraries(runnel_objects PUBLIC ${RUNNEL_XXHASH})

add_subdirectory(brook)
add_subdirectory(io)
