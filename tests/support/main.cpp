#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>

#include "tests/support/skip.hpp"

int main(int argc, char** argv) {
  setenv("RUNNEL_GL_DEBUG", "1", 0);
  const int status = doctest::Context(argc, argv).run();
  if (runnel::test::none_was_selected()) {
    std::fputs("no test case matches the selection\n", stderr);
    return 1;
  }
  constexpr int kSkipped = 77;  // As in Helpers.cmake.
  return status == 0 && runnel::test::all_were_skipped() ? kSkipped : status;
}
