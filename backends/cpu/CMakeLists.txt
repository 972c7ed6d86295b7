# Sets a variable to the text of some headers of the prelude, as one file that includes nothing.
function(runnel_read_prelude variable)
  set(text "")
  foreach(name IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude/${name}.hpp)
    file(READ prelude/${name}.hpp header)
    string(REGEX REPLACE "#(pragma once|include)[^\n]*\n" "" header "${header}")
    string(APPEND text "${header}")
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

runnel_read_prelude(prelude abi lanes arithmetic memory)
runnel_read_prelude(maths_prelude maths)
configure_file(prelude.cpp.in prelude.cpp @ONLY)

runnel_add_layer(cpu . USES runnel_backend TBB::tbb)
target_sources(runnel_cpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/prelude.cpp)
