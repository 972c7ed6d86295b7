# Array and picture files, over the public API.
add_library(runnel_io_objects OBJECT)
runnel_add_sources(runnel_io_objects .)
runnel_show_sources(runnel_io_objects . ../support/output_files.hpp)
target_include_directories(runnel_io_objects SYSTEM PRIVATE ${RUNNEL_EXIF_INCLUDE_DIR} ${RUNNEL_ZIP_INCLUDE_DIR})
target_link_libraries(runnel_io_objects PUBLIC runnel_numbers JPEG::JPEG PNG::PNG ${RUNNEL_EXIF} ${RUNNEL_ZIP})

# For the tools and tests that link runnel_internal.
add_library(runnel_io_internal STATIC $<TARGET_OBJECTS:runnel_io_objects>)
target_link_libraries(runnel_io_internal PUBLIC runnel_io_objects runnel_internal)

runnel_add_shared_library(runnel_io)
add_library(Runnel::io ALIAS runnel_io)
# librunnel does not export this, so the library has a copy.
target_sources(runnel_io PRIVATE ../support/output_files.cpp)
target_link_libraries(runnel_io PUBLIC runnel PRIVATE runnel_io_objects)
set_target_properties(
  runnel_io
  PROPERTIES OUTPUT_NAME runnel-io
             EXPORT_NAME io
             VERSION ${PROJECT_VERSION}
             SOVERSION ${RUNNEL_SOVERSION})
