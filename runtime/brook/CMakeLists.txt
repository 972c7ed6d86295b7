# The BrookGPU and Brook+ interfaces, over the public API.
add_library(runnel_brook_objects OBJECT)
runnel_add_sources(runnel_brook_objects .)
runnel_show_sources(runnel_brook_objects .)
target_include_directories(runnel_brook_objects PRIVATE include)
target_link_libraries(runnel_brook_objects PUBLIC runnel runnel_numbers Threads::Threads)

runnel_add_shared_library(runnel_brook)
add_library(Runnel::brook ALIAS runnel_brook)
set_target_properties(runnel_brook PROPERTIES OUTPUT_NAME brook)
target_link_libraries(runnel_brook PRIVATE runnel_brook_objects)
target_include_directories(runnel_brook INTERFACE include)
# Brook programs were written for x86, where plain char is signed.
target_compile_options(runnel_brook INTERFACE -fsigned-char)
# Brook+ kept its GPU runtime in a second library, which its programs may name.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(CREATE_LINK libbrook.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libbrook_cal.so SYMBOLIC)
