# Array and picture files, over the public API.
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

add_library(runnel_io_objects OBJECT)
runnel_add_sources(runnel_io_objects .)
target_include_directories(runnel_io_objects PUBLIC ${PROJECT_SOURCE_DIR} ${RUNNEL_PUBLIC_INCLUDE_DIRS})
target_link_libraries(runnel_io_objects PUBLIC fmt::fmt JPEG::JPEG PNG::PNG)

# For the tools and tests that link runnel_internal.
add_library(runnel_io_internal STATIC $<TARGET_OBJECTS:runnel_io_objects>)
target_link_libraries(runnel_io_internal PUBLIC runnel_io_objects runnel_internal)

add_library(runnel_io SHARED)
add_library(Runnel::io ALIAS runnel_io)
target_link_libraries(runnel_io PUBLIC runnel PRIVATE runnel_io_objects)
set_target_properties(
  runnel_io
  PROPERTIES OUTPUT_NAME runnel-io
             EXPORT_NAME io
             VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR}
             INSTALL_RPATH $ORIGIN)
install(TARGETS runnel_io EXPORT RunnelTargets LIBRARY DESTINATION lib)

configure_file(runnel-io.pc.in runnel-io.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/runnel-io.pc DESTINATION lib/pkgconfig)
