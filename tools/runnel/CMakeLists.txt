# All but the command line, so that tests can link it.
add_library(runnel_commands STATIC)
runnel_add_sources(runnel_commands . EXCEPT main.cpp)
target_link_libraries(runnel_commands PUBLIC runnel_tool_support runnel_io_internal runnel_workloads runnel_rows)

add_executable(runnel_tool main.cpp)
add_executable(Runnel::tool ALIAS runnel_tool)
target_link_libraries(runnel_tool PRIVATE runnel_commands CLI11::CLI11)
set_target_properties(runnel_tool PROPERTIES OUTPUT_NAME runnel EXPORT_NAME tool)
# The programs that `runnel run` builds link these.
add_dependencies(runnel_tool runnel runnel_io runnel_brook)
# Links give the build tree the layout of an installed one, so `runnel run` finds the headers in one way.
file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/include)
foreach(folder IN LISTS RUNNEL_PUBLIC_INCLUDE_DIRS ITEMS ${PROJECT_SOURCE_DIR}/runtime/brook/include)
  file(GLOB_RECURSE headers RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*)
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH parent)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/${parent})
    file(CREATE_LINK ${folder}/${header} ${PROJECT_BINARY_DIR}/include/${header} SYMBOLIC COPY_ON_ERROR)
  endforeach()
endforeach()
# Parsing a command line takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The page of `runnel bench --html` holds its own copy of the chart library, so it works offline.
set(chart_library "")
if(RUNNEL_CHART_JS)
  file(READ ${RUNNEL_CHART_JS} chart_library)
endif()
file(READ bench/page.html page_template)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bench/page.html)
configure_file(bench/page.cpp.in page.cpp @ONLY)
target_sources(runnel_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
