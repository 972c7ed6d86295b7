#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/support/files.hpp"

TEST_CASE("the manual shows each example exactly as it is built and run") {
  const std::string manual = runnel::read_file(RUNNEL_DOCS_DIR "/api.md");
  int examples = 0;
  for (const auto& file : std::filesystem::directory_iterator(RUNNEL_DOCS_DIR "/examples/api")) {
    CHECK_MESSAGE(manual.find(runnel::read_file(file.path())) != std::string::npos, file.path().string());
    ++examples;
  }
  CHECK(examples > 0);
}
