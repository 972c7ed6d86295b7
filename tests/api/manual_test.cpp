#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/support/files.hpp"

TEST_CASE("the manual shows each example exactly as it is built and run") {
  std::string manual;
  for (const auto& page : std::filesystem::directory_iterator(RUNNEL_DOCS_DIR)) {
    manual += page.path().extension() == ".md" ? runnel::read_file(page.path()) : "";
  }
  int examples = 0;
  for (const auto& file : std::filesystem::directory_iterator(RUNNEL_DOCS_DIR "/examples/api")) {
    CHECK_MESSAGE(manual.find(runnel::read_file(file.path())) != std::string::npos, file.path().string());
    ++examples;
  }
  CHECK(examples > 0);
}
