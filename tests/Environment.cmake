# CTest reads this, so it holds for every test: the examples and the benchmarks too.
if(NOT DEFINED ENV{RUNNEL_GL_DEBUG})
  set(ENV{RUNNEL_GL_DEBUG} 1)
endif()
