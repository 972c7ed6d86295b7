# Builds everything with the sanitizers in RUNNEL_SANITIZE. The library hands the same list to the
# compiler that builds its CPU kernels and the programs of `runnel run`.

set(RUNNEL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
if(RUNNEL_SANITIZE)
  # glslang has no type information to check its objects against.
  add_compile_options(-fsanitize=${RUNNEL_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RUNNEL_SANITIZE})
  add_compile_definitions(RUNNEL_SANITIZE="${RUNNEL_SANITIZE}")
endif()
