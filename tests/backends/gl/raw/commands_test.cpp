// `runnel cache`, `runnel bench` and `runnel check` on raw shaders, and the manual's example.

#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/support/files.hpp"
#include "tests/support/command.hpp"
#include "tests/support/setups.hpp"

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

std::string example_path(const std::string& name) { return source_path("docs/examples/programs/" + name); }

TEST_CASE("runnel cache shows the entries, and clears nothing else") {
  const Workspace workspace;
  const std::string folder = workspace.path(".cache");
  CHECK(workspace.runnel({"cache", "--clear"}).status == 0);
  CHECK_FALSE(fs::exists(folder));
  REQUIRE(Cache(folder, CacheKind::kGlProgram).write("a", std::string(1 << 20, 'x')));
  REQUIRE(Cache(folder, CacheKind::kCpuKernel).write("a", "x"));
  const std::string digits(32, 'a');
  const std::string tuning = ".cache/tuning/0123456789ab-auto-2d.json";
  const std::string others[] = {".cache/notes.txt",
                                ".cache/" + digits + ".gl",
                                ".cache/tuning/mine.json",
                                ".cache/entries-v2/" + digits + ".txt",
                                ".cache/entries-v2/" + digits + ".cpu/inside",
                                "target"};
  for (const std::string& name : others) {
    workspace.write(name, "mine");
  }
  workspace.write(tuning, "{}");
  workspace.write(".cache/entries-v2/" + digits + ".gl.1-1.partial", "half");
  fs::create_symlink(workspace.path("target"), folder + "/entries-v2/" + digits + ".run");

  const std::string shown = workspace.runnel({"cache"}).out;
  CHECK(contains(shown, "GL programs                 1       1.00\n"));
  CHECK(contains(shown, "total                       3       1.01 of at most 512\n"));
  CHECK(workspace.runnel({"cache", "--tuning"}).status == 2);
  CHECK(contains(workspace.runnel({"cache", "--clear"}).out, "total                       3"));
  CHECK(contains(workspace.runnel({"cache"}).out, "total                       0"));
  CHECK(fs::exists(workspace.path(tuning)));
  CHECK(workspace.runnel({"cache", "--clear", "--tuning"}).status == 0);
  CHECK_FALSE(fs::exists(workspace.path(tuning)));
  for (const std::string& name : others) {
    CHECK(workspace.read(name) == "mine");
  }
  CHECK(contains(workspace.runnel({"cache"}, {"RUNNEL_CACHE_DIR=target/below"}).out, "Nothing can be added"));
}

TEST_CASE("runnel bench compares a fragment shader with a compute shader") {
  if (!offers(Device::open({.backend = Backend::kFragment}), "compute")) {
    return;
  }
  const Workspace workspace;
  workspace.write("half.frag",
                  "uniform sampler2D x; uniform float k; out vec2 r; void main() { r = k * texelFetch(x, "
                  "ivec2(gl_FragCoord.xy), 0).xy; }");
  workspace.write(
      "in place.comp",
      "layout(local_size_x = 8) in; uniform float k; buffer B { vec2 data[]; };\n"
      "void main() { data[gl_GlobalInvocationID.x] = data[gl_GlobalInvocationID.x] * k + WRONG; }");
  const auto bench = [&](const std::string& wrong) {
    return workspace.runnel({"bench", "half.frag", "in place.comp", "k=0.5", "--shape", "16x24", "--seconds",
                             "0.01", "-DWRONG=" + wrong, "--json", "a.json"});
  };
  const CommandResult same = bench("0.0");
  CHECK_MESSAGE((same.status == 0 && contains(same.out, "The results agree")), same.err);
  CHECK(contains(workspace.read("a.json"), "in place.comp"));
  const CommandResult different = bench("0.25");
  CHECK(different.status == 1);
  CHECK(contains(different.out, "DISAGREES: 768 numbers"));
  const CommandResult invalid = bench("nothing");
  CHECK(invalid.status == 1);
  CHECK(invalid.err.starts_with("in place.comp:2: error"));
  CHECK(workspace.runnel({"check", "in place.comp"}).err.starts_with("in place.comp:2: error"));
  CHECK(workspace.runnel({"check", "half.frag", example_path("blur.comp")}).status == 0);
}

}  // namespace
}  // namespace runnel::test
