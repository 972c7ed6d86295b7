#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "tests/support/skip.hpp"

int main(int argc, char** argv) {
  setenv("RUNNEL_GL_DEBUG", "1", 0);
  const int status = doctest::Context(argc, argv).run();
  constexpr int kSkipped = 77;  // As in Helpers.cmake.
  return status == 0 && runnel::test::all_were_skipped() ? kSkipped : status;
}
