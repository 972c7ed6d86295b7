cmake_policy(PUSH)
cmake_policy(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/RunnelSourceOptions.cmake")

# runnel_add_kernels(<target> <file.br>... [DIALECT brook|brook+] [DEFINES <NAME[=VALUE]>...]
#                    [INCLUDE_DIRS <folder>...])
#
# Checks each NAME.br at build time and gives the target a header "NAME.hpp", which declares a typed
# function for each kernel in namespace NAME_kernels. The target links Runnel::runnel itself.
function(runnel_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" DIALECT "DEFINES;INCLUDE_DIRS")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "runnel_add_kernels(${target}) needs at least one .br file")
  endif()

  _runnel_source_options(options arg)
  if(arg_DIALECT)
    list(APPEND options --dialect ${arg_DIALECT})
  endif()

  set(generated "${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels")
  file(MAKE_DIRECTORY "${generated}")
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM LAST_ONLY name)
    set(header "${generated}/${name}.hpp")
    add_custom_command(
      OUTPUT "${header}"
      COMMAND Runnel::tool compile "${source}" --emit header -o "${header}" --depfile "${header}.d" ${options}
      DEPENDS "${source}" Runnel::tool
      DEPFILE "${header}.d"
      COMMENT "Compiling the kernels of ${name}"
      VERBATIM)
    target_sources(${target} PRIVATE "${header}")
  endforeach()
  target_include_directories(${target} PRIVATE "${generated}")
endfunction()

cmake_policy(POP)
