# `driver` tests the translator, brcc and the installed tree from outside.
runnel_add_suite(brook driver)
add_dependencies(test_brook runnel_brcc runnel_tool)

# `programs` holds Brook files whose host code is test cases. Both dialects share one program.
add_executable(test_brook_programs)
runnel_add_sources(test_brook_programs programs)
# The two dialects give one name different meanings, so they cannot share a file.
set_target_properties(test_brook_programs PROPERTIES UNITY_BUILD OFF)
runnel_add_brook_sources(test_brook_programs programs/host_habits.br programs/interface.br programs/masks.br
                         programs/shared_kernels.brh programs/shared_kernels.br)
runnel_add_brook_sources(test_brook_programs programs/plus_kernels.br programs/plus_legacy.br DIALECT brook+)
target_link_libraries(test_brook_programs PRIVATE Runnel::brook Runnel::runnel runnel_test_support)
foreach(backend fragment compute cpu)
  runnel_add_test("brook: both interfaces on ${backend}" ENV RUNNEL_BACKEND=${backend} COMMAND test_brook_programs)
endforeach()

# The porting guide's example. The tests build it as the guide does; this lets the linter read it.
set(example ${PROJECT_SOURCE_DIR}/docs/examples/porting)
add_library(porting_example OBJECT ${example}/main.cpp)
runnel_add_brook_sources(porting_example ${example}/tone.brh)
target_link_libraries(porting_example PRIVATE Runnel::brook)
