# The installed tree. Its layout is fixed (bin, include, lib) because it also serves as BROOKROOT,
# and only the linker script lib/libbrook.so names its own location, so it can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS runnel EXPORT RunnelTargets LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(TARGETS runnel_tool EXPORT RunnelTargets RUNTIME DESTINATION bin)
list(TRANSFORM RUNNEL_PUBLIC_INCLUDE_DIRS APPEND / OUTPUT_VARIABLE header_folders)
install(DIRECTORY ${header_folders} DESTINATION include)

install(EXPORT RunnelTargets NAMESPACE Runnel:: DESTINATION lib/cmake/Runnel)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/RunnelConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/RunnelConfig.cmake ${CMAKE_CURRENT_LIST_DIR}/RunnelKernels.cmake
              ${CMAKE_CURRENT_LIST_DIR}/RunnelSourceOptions.cmake
              ${PROJECT_BINARY_DIR}/RunnelConfigVersion.cmake DESTINATION lib/cmake/Runnel)

configure_file(${CMAKE_CURRENT_LIST_DIR}/runnel.pc.in ${PROJECT_BINARY_DIR}/runnel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/runnel.pc DESTINATION lib/pkgconfig)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/runnel)

# Links give the build tree the same layout, so `runnel run` finds the headers in one way.
file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/include)
foreach(folder IN LISTS RUNNEL_PUBLIC_INCLUDE_DIRS ITEMS ${PROJECT_SOURCE_DIR}/runtime/brook/include)
  file(GLOB_RECURSE headers RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*)
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH parent)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/${parent})
    file(CREATE_LINK ${folder}/${header} ${PROJECT_BINARY_DIR}/include/${header} SYMBOLIC COPY_ON_ERROR)
  endforeach()
endforeach()
