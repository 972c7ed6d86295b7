find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(runnel_tool)
add_executable(Runnel::tool ALIAS runnel_tool)
runnel_add_sources(runnel_tool .)
target_link_libraries(runnel_tool PRIVATE runnel_internal CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(runnel_tool PROPERTIES OUTPUT_NAME runnel EXPORT_NAME tool)
# The programs that `runnel run` builds link these.
add_dependencies(runnel_tool runnel brook)
# Parsing a command line takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
