cmake_policy(PUSH)
cmake_policy(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/RunnelSourceOptions.cmake")

# runnel_add_brook_sources(<target> <file.br|file.brh>... [DIALECT brook|brook+]
#                          [DEFINES <NAME[=VALUE]>...] [INCLUDE_DIRS <folder>...])
#
# Translates each file with brcc, host code included, and compiles it into the target, whose C++ files
# can then include the generated headers by name. The target links Runnel::brook itself.
function(runnel_add_brook_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" DIALECT "DEFINES;INCLUDE_DIRS")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "runnel_add_brook_sources(${target}) needs at least one .br file")
  endif()
  if(NOT arg_DIALECT)
    set(arg_DIALECT brook)
  endif()
  string(TOLOWER "${arg_DIALECT}" arg_DIALECT)

  _runnel_source_options(options arg)

  # The old makefiles put generated headers in these folders, and sources include them from there.
  set(root "${CMAKE_CURRENT_BINARY_DIR}/${target}_brook")
  if(arg_DIALECT STREQUAL "brook+")
    set(generated "${root}/brookgenfiles")
  else()
    set(generated "${root}/built")
  endif()
  file(MAKE_DIRECTORY "${generated}")

  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM LAST_ONLY name)
    cmake_path(GET source FILENAME file_name)
    cmake_path(GET source PARENT_PATH source_folder)
    set(prefix "${generated}/${name}")
    if(arg_DIALECT STREQUAL "brook+")
      set(outputs "${prefix}.cpp" "${prefix}.h" "${prefix}_gpu.h")
    elseif(source MATCHES "\\.[bB][rR][hH][iI]?$")
      set(outputs "${prefix}.hpp")
    else()
      set(outputs "${prefix}.cpp")
    endif()
    set(depfile "${generated}/${file_name}.d")
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND Runnel::brcc --dialect ${arg_DIALECT} ${options} --depfile "${depfile}" -o "${prefix}" "${source}"
      DEPENDS "${source}" Runnel::brcc
      DEPFILE "${depfile}"
      COMMENT "Translating ${file_name}"
      VERBATIM)
    target_sources(${target} PRIVATE ${outputs})
    set_source_files_properties(
      ${outputs} TARGET_DIRECTORY ${target}
      PROPERTIES COMPILE_OPTIONS "${options};-iquote${source_folder};-fpermissive;-fno-strict-aliasing")
  endforeach()
  target_include_directories(${target} PRIVATE "${generated}" "${root}")
endfunction()

cmake_policy(POP)
