runnel_add_layer(support support USES Threads::Threads ${CMAKE_DL_LIBS} ${RUNNEL_XXHASH})
target_include_directories(runnel_support SYSTEM PUBLIC ${RUNNEL_XXHASH_INCLUDE_DIR})
runnel_add_layer(ir ir)
runnel_add_layer(language language USES runnel_ir runnel_support)
runnel_embed_kernel_sources(runnel_language language/preprocess/library_headers.cpp.in include runnel/*.brh)
runnel_add_layer(stream stream USES runnel_support)
runnel_add_layer(backend backend USES runnel_ir runnel_stream)
runnel_add_layer(plan plan USES runnel_backend)
runnel_add_layer(execute execute USES runnel_plan)
runnel_add_layer(calls calls api USES runnel_execute runnel_language)
runnel_add_layer(measure measure USES runnel_calls nlohmann_json::nlohmann_json)

# Inline code over the public API alone, which the libraries above that API share with the runtime.
add_library(runnel_numbers INTERFACE)
target_link_libraries(runnel_numbers INTERFACE fmt::fmt)
runnel_show_sources(runnel_numbers stream/numbers.hpp)

add_subdirectory(brook)
add_subdirectory(io)
