# The BrookGPU and Brook+ interfaces, over the public API.
add_library(brook SHARED)
add_library(Runnel::brook ALIAS brook)
runnel_add_sources(brook .)
target_include_directories(
  brook
  PRIVATE ${PROJECT_SOURCE_DIR}
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(brook PRIVATE runnel fmt::fmt Threads::Threads)
set_target_properties(brook PROPERTIES NO_SONAME ON INSTALL_RPATH $ORIGIN/..)

# Old makefiles link with -lbrook and set no run path. So the installed libbrook.so is a linker script
# that names the library by its full path, which a program then records, as the library has no soname.
install(TARGETS brook EXPORT RunnelTargets LIBRARY DESTINATION lib/runnel INCLUDES DESTINATION include)
install(DIRECTORY include/ DESTINATION include)
install(CODE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
  file(WRITE "$ENV{DESTDIR}${prefix}/lib/libbrook.so"
       "/* GNU ld script */\nINPUT(\"${prefix}/lib/runnel/libbrook.so\")\n")
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/lib/libbrook.so")
]])
