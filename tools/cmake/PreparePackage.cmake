# CPack runs this on the staged tree, once for each kind of package.

cmake_policy(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)

# Copies the libraries that a machine with only a GL driver may lack, and lists the originals in `result`.
function(bundle_libraries root result)
  file(GLOB programs "${root}/bin/*")
  file(GET_RUNTIME_DEPENDENCIES
       EXECUTABLES ${programs}
       LIBRARIES "${root}/lib/librunnel.so" "${root}/lib/librunnel-io.so" "${root}/lib/librunnel-brook.so"
       # The driver needs these too, and must get the machine's own.
       PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc[+][+]|z)[.]so" "^librunnel"
       RESOLVED_DEPENDENCIES_VAR libraries)
  file(MAKE_DIRECTORY "${root}/lib/runnel")
  file(CREATE_LINK ../../lib/runnel "${root}/sdk/lib/runnel" SYMBOLIC)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME soname)
    file(COPY_FILE "${library}" "${root}/lib/runnel/${soname}")
  endforeach()
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()

# Gives the tree the places that Debian expects. The loader finds /usr/lib by itself, so libbrook.so needs no script.
function(arrange_for_debian root)
  file(RENAME "${root}/share/doc/runnel/LICENSE" "${root}/share/doc/runnel/copyright")
  file(CREATE_LINK librunnel-brook.so "${root}/lib/libbrook.so" SYMBOLIC)
  file(CREATE_LINK librunnel-brook.so "${root}/lib/libbrook_cal.so" SYMBOLIC)
  file(MAKE_DIRECTORY "${root}/share/runnel")
  file(RENAME "${root}/sdk" "${root}/share/runnel/sdk")
  file(RENAME "${root}/common.mk" "${root}/share/runnel/common.mk")
  foreach(folder bin include lib)
    file(CREATE_LINK ../../${folder} "${root}/share/runnel/${folder}" SYMBOLIC)
  endforeach()
endfunction()

if(CPACK_INSTALLED_DIRECTORIES) # A source package.
  return()
endif()

if(CPACK_GENERATOR STREQUAL "DEB")
  set(root "${CPACK_TEMPORARY_DIRECTORY}/usr")
  set(bundled "")
  arrange_for_debian("${root}")
else()
  set(root "${CPACK_TEMPORARY_DIRECTORY}")
  bundle_libraries("${root}" bundled)
endif()
foreach(file IN LISTS CPACK_RUNNEL_EMBEDDED bundled)
  copy_notice("${file}" "${root}/share/doc/runnel/third-party")
endforeach()
