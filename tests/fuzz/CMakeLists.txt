# test_fuzz gives the targets a short seeded run. runnel_fuzz gives them to libFuzzer: see tools/scripts/check-fuzz.

function(runnel_add_fuzzer target other_driver)
  add_executable(${target})
  runnel_add_sources(${target} . ${ARGN} EXCEPT ${other_driver})
  target_compile_definitions(${target} PRIVATE RUNNEL_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE runnel_io_internal)
endfunction()

runnel_add_fuzzer(test_fuzz libfuzzer/entry.cpp)
target_link_libraries(test_fuzz PRIVATE runnel_test_support)
doctest_discover_tests(test_fuzz TEST_PREFIX "fuzz: ")

if(NOT RUNNEL_LIBFUZZER)
  # Compiled and linted, though not linked.
  add_library(libfuzzer_entry OBJECT libfuzzer/entry.cpp)
  target_link_libraries(libfuzzer_entry PRIVATE runnel_test_support)
else()
  # Only the code under test is instrumented. These copies take the place of the library's.
  set(folders runtime/io runtime/ir runtime/language backends/shader/lower backends/shader/glsl)
  set(files runtime/api/saved_module.cpp runtime/measure/choices.cpp runtime/support/cache.cpp
            runtime/support/text.cpp backends/gl/raw/includes.cpp backends/gl/raw/source.cpp)
  list(TRANSFORM folders PREPEND ../../)
  list(TRANSFORM files PREPEND ../../)
  runnel_add_fuzzer(runnel_fuzz seeded_test.cpp ${folders})
  target_sources(runnel_fuzz PRIVATE ${files})
  target_compile_definitions(runnel_fuzz PRIVATE _GLIBCXX_ASSERTIONS RUNNEL_VERSION="${PROJECT_VERSION}")
  set(sanitizers -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize=vptr,function)
  # Tracing comparisons slows the compiler several times over, and the dictionaries hold what it would find.
  target_compile_options(runnel_fuzz PRIVATE -O1 -gline-tables-only ${sanitizers} -fno-sanitize-recover=all
                                             -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
  target_link_options(runnel_fuzz PRIVATE ${sanitizers} LINKER:--allow-multiple-definition)
endif()
