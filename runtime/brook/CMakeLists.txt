# The BrookGPU and Brook+ interfaces, over the public API.
add_library(brook_objects OBJECT)
runnel_add_sources(brook_objects .)
target_include_directories(brook_objects PRIVATE ${PROJECT_SOURCE_DIR} include)
target_link_libraries(brook_objects PUBLIC runnel fmt::fmt Threads::Threads)

foreach(target brook brook_installed)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE brook_objects)
endforeach()
add_library(Runnel::brook ALIAS brook)
target_include_directories(brook INTERFACE include)
add_dependencies(brook brook_installed)

# Old makefiles link with -lbrook and set no run path. So the installed libbrook.so is a linker script
# that names the library by its full path, which a program records because that copy has no soname.
set_target_properties(
  brook_installed
  PROPERTIES OUTPUT_NAME brook
             EXPORT_NAME brook
             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
             NO_SONAME ON
             INSTALL_RPATH $ORIGIN/..)
install(TARGETS brook_installed EXPORT RunnelTargets LIBRARY DESTINATION lib/runnel INCLUDES DESTINATION include)
install(DIRECTORY include/ DESTINATION include)
install(CODE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
  file(WRITE "$ENV{DESTDIR}${prefix}/lib/libbrook.so"
       "/* GNU ld script */\nINPUT(\"${prefix}/lib/runnel/libbrook.so\")\n")
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/lib/libbrook.so")
]])
