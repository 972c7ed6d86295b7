# The installed tree. Its layout is fixed (bin, include, lib) because it also serves as BROOKROOT.
# No file in it names its location, so it can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS runnel runnel_io runnel_tool runnel_brcc EXPORT RunnelTargets
        RUNTIME DESTINATION bin LIBRARY DESTINATION lib INCLUDES DESTINATION include)

set(header_folders ${RUNNEL_PUBLIC_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/runtime/brook/include)
list(TRANSFORM header_folders APPEND /)
install(DIRECTORY ${header_folders} DESTINATION include)

# Old makefiles link with -lbrook and set no run path; libbrook.ld says how they still work.
runnel_add_shared_library(runnel_brook_installed)
target_link_libraries(runnel_brook_installed PRIVATE runnel_brook_objects)
target_compile_options(runnel_brook_installed INTERFACE -fsigned-char)
add_dependencies(runnel_brook runnel_brook_installed)
set_target_properties(
  runnel_brook_installed
  PROPERTIES OUTPUT_NAME brook
             EXPORT_NAME brook
             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/to_install
             NO_SONAME ON)
install(TARGETS runnel_brook_installed EXPORT RunnelTargets LIBRARY DESTINATION lib/runnel INCLUDES DESTINATION include)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/libbrook.ld DESTINATION lib RENAME libbrook.so)
install(FILES ${PROJECT_SOURCE_DIR}/tools/brcc/common.mk DESTINATION .)

# The .tar.gz keeps the libraries that it brings in lib/runnel/bundled.
set_target_properties(runnel runnel_io PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/runnel/bundled")
set_target_properties(runnel_brook_installed PROPERTIES INSTALL_RPATH "$ORIGIN/..;$ORIGIN/bundled")
set_target_properties(runnel_tool runnel_brcc PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/runnel/bundled")
# Otherwise CMake pads the build's run paths with empty entries, which mean the current folder.
set_target_properties(runnel runnel_io runnel_brook_installed runnel_tool runnel_brcc
                      PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

install(EXPORT RunnelTargets NAMESPACE Runnel:: DESTINATION lib/cmake/Runnel)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/RunnelConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/RunnelConfig.cmake ${CMAKE_CURRENT_LIST_DIR}/RunnelKernels.cmake
              ${CMAKE_CURRENT_LIST_DIR}/RunnelBrook.cmake ${CMAKE_CURRENT_LIST_DIR}/RunnelSourceOptions.cmake
              ${PROJECT_BINARY_DIR}/RunnelConfigVersion.cmake DESTINATION lib/cmake/Runnel)

foreach(name runnel runnel-io)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endforeach()

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/runnel)
