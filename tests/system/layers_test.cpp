// The check that includes follow the layers.

#include <doctest/doctest.h>

#include "tests/support/command.hpp"

namespace runnel::test {
namespace {

/// Checks a small tree in which `file` has one line.
CommandResult check_layers(const std::string& file, const std::string& line) {
  const Workspace tree;
  for (const char* header :
       {"runtime/ir/ir.hpp", "runtime/launch/driver.hpp", "runtime/include/runnel/device.hpp",
        "backends/gl/state.hpp", "backends/gl/include/runnel/gl.hpp", "backends/compute/runner.hpp",
        "kernels/common.hpp", "tools/support/text.hpp"}) {
    tree.write(header, "#include <vector>\n");
  }
  tree.write(file, "// A comment.\n" + line + '\n');
  return tree.run({source_path("tools/scripts/layers"), tree.path(".")});
}

TEST_CASE("the check of layers passes includes that point downwards") {
  constexpr struct {
    const char* file;
    const char* line;
  } kCases[] = {
      {"runtime/launch/a.cpp", "#include \"runtime/ir/ir.hpp\""},
      {"backends/gl/raw/a.cpp", "#include \"backends/gl/state.hpp\""},
      {"backends/gl/a.cpp", "#include <glad/gl.h>"},
      {"kernels/sort/a.cpp", "#include <runnel/device.hpp>"},
  };
  for (const auto& each : kCases) {
    const CommandResult result = check_layers(each.file, each.line);
    CHECK(result.err == std::string());
    CHECK(result.status == 0);
  }
}

TEST_CASE("the check of layers names each kind of breach") {
  constexpr struct {
    const char* file;
    const char* line;
    const char* message;
  } kCases[] = {
      {"runtime/ir/a.cpp", "#include \"runtime/launch/driver.hpp\"",
       ":2: error: runtime/ir may not include runtime/launch/driver.hpp"},
      {"runtime/ir/a.cpp", "#include <runnel/device.hpp>",
       "may not include runtime/include/runnel/device.hpp"},
      {"runtime/launch/a.hpp", "#  include <backends/gl/state.hpp>", "may not include backends/gl/state.hpp"},
      {"runtime/launch/a.cpp", "#include <runnel/gl.hpp>",
       "may not include backends/gl/include/runnel/gl.hpp"},
      {"runtime/launch/a.cpp", "#include <glad/gl.h>", "may not include <glad/gl.h>"},
      {"runtime/launch/a.cpp", "#include \"../../backends/gl/state.hpp\"", "is not a path from the root"},
      {"runtime/include/runnel/a.hpp", "#include <fmt/format.h>", "may not include <fmt/format.h>"},
      {"backends/gl/include/runnel/a.hpp", "#include <EGL/egl.h>", "may not include <EGL/egl.h>"},
      {"backends/gl/include/runnel/a.hpp", "#include \"backends/gl/state.hpp\"",
       "may not include backends/gl/s"},
      {"backends/gl/a.cpp", "#include \"backends/compute/runner.hpp\"", "may not include backends/compute"},
      {"kernels/sort/a.cpp", "#include \"runtime/launch/driver.hpp\"", "kernels may not include"},
      {"backends/new/a.cpp", "", "its folder has no rule"},
  };
  for (const auto& each : kCases) {
    const CommandResult result = check_layers(each.file, each.line);
    CAPTURE(std::string(each.line));
    CAPTURE(result.err);
    CHECK(result.status == 1);
    CHECK(result.err.starts_with(each.file));
    CHECK(contains(result.err, each.message));
  }
}

}  // namespace
}  // namespace runnel::test
