# The algorithms' kernel sources are embedded in the library, as pairs of path and text.
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.br *.brh)
set(embedded_files "")
foreach(path IN LISTS kernel_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND embedded_files "      {\"${path}\", R\"brook(${text})brook\"},\n")
endforeach()
configure_file(library_source.cpp.in library_source.cpp @ONLY)

runnel_add_layer(kernels . USES runnel_numbers TBB::tbb)
target_sources(runnel_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/library_source.cpp)
