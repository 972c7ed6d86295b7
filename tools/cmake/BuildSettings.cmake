# Compiler settings and helpers for Runnel's own build.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(WARNING "Runnel is written for 64-bit Linux, and has not been tried on this kind of system.")
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  # The including project builds only the parts that it uses.
  if(NOT RUNNEL_INSTALL AND NOT RUNNEL_BUILD_TESTS AND NOT RUNNEL_BUILD_BENCHMARKS)
    set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  # Its flags reach this folder, and must not change results.
  add_compile_options(-fno-fast-math)
  set(CMAKE_UNITY_BUILD OFF)
  # project() gives Runnel's version to an including project that has none.
  if(NOT ${CMAKE_PROJECT_NAME}_VERSION)
    foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
      unset(CMAKE_PROJECT_VERSION${part} CACHE)
    endforeach()
  endif()
endif()

# Plain char is unsigned on ARM. This makes the library's own code mean the same on every processor.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-fsigned-char)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Werror=switch;-Wno-missing-field-initializers>")
if(RUNNEL_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()

set(RUNNEL_PUBLIC_INCLUDE_DIRS ${PROJECT_SOURCE_DIR}/runtime/include ${PROJECT_SOURCE_DIR}/kernels/include
                               ${PROJECT_SOURCE_DIR}/backends/gl/include)

# A shared library that exports only its public symbols. It is never unloaded, because the threads of
# oneTBB and the handlers that run at exit outlive a plugin that used it.
function(runnel_add_shared_library target)
  set(exports ${PROJECT_SOURCE_DIR}/tools/cmake/exports.map)
  add_library(${target} SHARED)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete -Xlinker --version-script=${exports})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

# Adds every C++ source under the given folders to a target. The files of one folder are compiled as
# one, unless they have flags of their own, so their private names must differ.
function(runnel_add_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCEPT)
  list(TRANSFORM arg_UNPARSED_ARGUMENTS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${patterns})
  list(REMOVE_ITEM sources ${arg_EXCEPT} "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    target_sources(${target} PRIVATE ${source})
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RUNNEL_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
endfunction()

# runnel_show_sources(TARGET PATH...)
# Lets a target, and whatever links it, include these folders or files by their paths from the root.
function(runnel_show_sources target)
  set(view ${PROJECT_BINARY_DIR}/views/${target})
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    string(REGEX REPLACE "/$" "" path "${path}")
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE link)
    cmake_path(GET link PARENT_PATH folder)
    file(MAKE_DIRECTORY ${view}/${folder})
    file(CREATE_LINK ${path} ${view}/${link} SYMBOLIC)
  endforeach()
  set_property(TARGET ${target} APPEND PROPERTY INCLUDE_DIRECTORIES ${view} ${RUNNEL_PUBLIC_INCLUDE_DIRS})
  target_include_directories(${target} INTERFACE ${view} ${RUNNEL_PUBLIC_INCLUDE_DIRS})
endfunction()

# runnel_embed_kernel_sources(TARGET TEMPLATE FOLDER PATTERN...)
# Compiles a .cpp.in file in which @embedded_files@ stands for the folder's matching files, as pairs of path and text.
function(runnel_embed_kernel_sources target template folder)
  file(REAL_PATH ${folder} folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${folder} ${patterns})
  set(embedded_files "")
  foreach(path IN LISTS paths)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${path})
    file(READ ${folder}/${path} text)
    string(APPEND embedded_files "      {\"${path}\", R\"brook(${text})brook\"},\n")
  endforeach()
  cmake_path(GET template STEM LAST_ONLY source)
  configure_file(${template} ${source} @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${source})
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# runnel_add_layer(NAME FOLDER... [USES TARGET...])
# Makes the folders one layer of the library, runnel_NAME. The root is not on its include path, so it sees only
# its own headers, the public ones, and those of what it USES.
function(runnel_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  set(layer runnel_${name})
  add_library(${layer} OBJECT)
  runnel_add_sources(${layer} ${arg_UNPARSED_ARGUMENTS})
  runnel_show_sources(${layer} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${layer} PUBLIC fmt::fmt ${arg_USES})
  target_compile_definitions(${layer} PRIVATE RUNNEL_VERSION="${PROJECT_VERSION}")
  if(RUNNEL_SHARED_INTERNALS)
    set_target_properties(${layer} PROPERTIES CXX_VISIBILITY_PRESET default)
    target_compile_options(${layer} PRIVATE -fno-semantic-interposition)
  endif()
  target_link_libraries(runnel PRIVATE ${layer})
  target_link_libraries(runnel_internal PUBLIC ${layer})
endfunction()
