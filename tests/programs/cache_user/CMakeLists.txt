# A program that uses the disk cache, and a library that makes its file system misbehave.
add_executable(cache_user main.cpp)
target_link_libraries(cache_user PRIVATE runnel_internal)
target_compile_options(cache_user PRIVATE -O0)

add_library(cache_faults MODULE faults.cpp)
# It is loaded into compilers too, which have no sanitizer's runtime.
target_compile_options(cache_faults PRIVATE -fno-sanitize=all)
target_link_options(cache_faults PRIVATE -fno-sanitize=all)
