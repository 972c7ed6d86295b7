# The installed tree. Its layout is fixed (bin, include, lib) because it also serves as BROOKROOT.
# No file in it names its location, so it can be moved.

include(CMakePackageConfigHelpers)

set(header_folders ${RUNNEL_PUBLIC_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/runtime/brook/include)
list(TRANSFORM header_folders APPEND /)
install(DIRECTORY ${header_folders} DESTINATION include)

# Old makefiles link with -lbrook and set no run path; libbrook.ld says how they still work.
runnel_add_shared_library(runnel_brook_installed)
target_link_libraries(runnel_brook_installed PRIVATE runnel_brook_objects)
target_compile_options(runnel_brook_installed INTERFACE -fsigned-char)
add_dependencies(runnel_brook runnel_brook_installed)
set_target_properties(runnel_brook_installed PROPERTIES OUTPUT_NAME runnel-brook EXPORT_NAME brook NO_SONAME ON)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/libbrook.ld DESTINATION lib RENAME libbrook.so)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/libbrook.ld DESTINATION lib RENAME libbrook_cal.so)
install(FILES ${PROJECT_SOURCE_DIR}/tools/brcc/common.mk DESTINATION .)

# Brook+ makefiles take everything from a folder named sdk, and add _d to the names for a debug build.
set(sdk_links ${PROJECT_BINARY_DIR}/sdk-links)
file(REMOVE_RECURSE ${sdk_links})
file(MAKE_DIRECTORY ${sdk_links}/lib)
file(CREATE_LINK ../include ${sdk_links}/include SYMBOLIC)
foreach(name librunnel-brook.so librunnel.so.${RUNNEL_SOVERSION})
  file(CREATE_LINK ../../lib/${name} ${sdk_links}/lib/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${sdk_links}/ DESTINATION sdk)
foreach(suffix "" _d)
  install(PROGRAMS ${PROJECT_SOURCE_DIR}/tools/brcc/brcc-plus DESTINATION sdk/bin RENAME brcc${suffix})
  foreach(name brook brook_cal)
    install(FILES ${CMAKE_CURRENT_LIST_DIR}/libbrook-sdk.ld DESTINATION sdk/lib RENAME lib${name}${suffix}.so)
  endforeach()
endforeach()

# The .tar.gz keeps the libraries that it brings in lib/runnel.
set(libraries runnel runnel_io runnel_brook_installed)
set(programs runnel_tool runnel_brcc)
set_target_properties(${libraries} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/runnel")
set_target_properties(${programs} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/runnel")
# libzip needs further libraries from there, and only the older kind of run path is passed on to it.
foreach(target runnel_io runnel_tool)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()
# Otherwise CMake pads the build's run paths with empty entries, which mean the current folder.
set_target_properties(${libraries} ${programs} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${libraries} ${programs} EXPORT RunnelTargets
        RUNTIME DESTINATION bin LIBRARY DESTINATION lib INCLUDES DESTINATION include)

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
