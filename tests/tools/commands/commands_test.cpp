#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <runnel/module.hpp>

#include "tests/support/command.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

constexpr const char* kTwoKernels = R"(
kernel void scale(float k, float x<>, out float r<>) { r = k * x; }
reduce void sum(float v<>, reduce float total<>) { total += v; }
)";

TEST_CASE("--help and --version describe the tool, and misuse has status 2") {
  const Workspace workspace;
  CHECK(workspace.runnel({"--version"}).out == "runnel " + std::string(version()) + '\n');
  const std::string help = workspace.runnel({"--help"}).out;
  for (const std::string command : {"run", "check", "compile", "devices", "bench", "tune"}) {
    CHECK(contains(help, "\n  " + command + ' '));
    const CommandResult result = workspace.runnel({command, "--help"});
    CHECK(result.status == 0);
    CHECK(contains(result.out, "runnel " + command));
  }
  for (const std::vector<std::string>& words : std::vector<std::vector<std::string>>{
           {}, {"fly"}, {"run"}, {"compile", "a.br"}, {"compile", "a.br", "--emit", "metal"}}) {
    const CommandResult result = workspace.runnel(words);
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CHECK_FALSE(result.err.empty());
  }
}

TEST_CASE("check is silent on a valid file, reports every invalid one, and takes source options") {
  const Workspace workspace;
  workspace.write("good.br", kTwoKernels);
  workspace.write("a.br", "kernel void f(out float r<>) {\n  r = GAIN;\n}\n");
  workspace.write("b.br", "#include \"gain.h\"\nkernel void f(out float r<>) { r = GAIN; }\n");
  workspace.write("headers/gain.h", "#define GAIN 2.0f\n");
  const CommandResult good = workspace.runnel({"check", "good.br"});
  CHECK(good.status == 0);
  CHECK((good.out + good.err).empty());

  const CommandResult bad = workspace.runnel({"check", "a.br", "good.br", "b.br"});
  CHECK(bad.status == 1);
  CHECK(bad.err.starts_with("a.br:2:7: error"));
  CHECK(contains(bad.err, "b.br:2:"));
  CHECK(workspace.runnel({"check", "-D", "GAIN=2", "a.br"}).status == 0);
  CHECK(workspace.runnel({"check", "-I", "headers", "b.br", "--dialect", "Brook+"}).status == 0);
  CHECK(contains(workspace.runnel({"check", "good.br", "--dialect", "cuda"}).err, "brook, brook+"));
}

TEST_CASE("compile shows C++ and IR") {
  const Workspace workspace;
  workspace.write("k.br", kTwoKernels);
  REQUIRE(workspace.runnel({"compile", "k.br", "--emit", "cpp", "-o", "k.cpp"}).status == 0);
  CHECK(workspace.read("k.cpp") == workspace.runnel({"compile", "k.br", "--emit", "CPP"}).out);
  CHECK(workspace.run({"c++", "-fsyntax-only", "-I", build_path("include"), "k.cpp"}).status == 0);

  const std::string all = workspace.runnel({"compile", "k.br", "--emit", "ir"}).out;
  const std::string one = workspace.runnel({"compile", "k.br", "--emit", "ir", "--kernel", "sum"}).out;
  CHECK(contains(all, "scale"));
  CHECK(contains(all, one));
  CHECK(contains(one, "sum"));
  CHECK_FALSE(contains(one, "scale"));
  CHECK(
      contains(workspace.runnel({"compile", "k.br", "--emit", "ir", "--kernel", "mean"}).err, "scale, sum"));
}

TEST_CASE("compile shows valid shaders and SPIR-V, with no device") {
  const Workspace workspace;
  workspace.write("k.br", kTwoKernels);
  for (const std::string backend : {"fragment", "compute"}) {
    const std::string file = "k." + backend.substr(0, 4);
    for (const std::string kernel : {"scale", "sum"}) {
      const CommandResult shown =
          workspace.runnel({"compile", "k.br", "--kernel", kernel, "--emit", backend, "-o", file},
                           {"__EGL_VENDOR_LIBRARY_FILENAMES=absent.json"});
      INFO(kernel, " in ", file, ": ", shown.err);
      CHECK(shown.status == 0);
      CHECK(workspace.run({"glslangValidator", file}).status == 0);
      workspace.write(
          "k.spv",
          workspace.runnel({"compile", "k.br", "--kernel", kernel, "--emit", "spirv", "--backend", backend})
              .out);
      CHECK(workspace.run({"spirv-val", "k.spv"}).status == 0);
    }
  }
  workspace.write(
      "tiles.br",
      "Attribute[GroupSize(8, 8)] kernel void k(float a<>, out float r<>) { r = subgroupAdd(a); }");
  CHECK(workspace.runnel({"compile", "tiles.br", "--emit", "spirv", "-o", "tiles.spv"}).status == 0);
  CHECK(workspace.run({"spirv-val", "tiles.spv"}).status == 0);
  CHECK(contains(workspace.runnel({"compile", "k.br", "--emit", "spirv"}).err, "choose with --kernel"));
  CHECK(contains(workspace.runnel({"compile", "k.br", "--emit", "compute", "--backend", "fragment"}).err,
                 "only with --emit spirv"));
}

TEST_CASE("a failed compile damages no file") {
  const Workspace workspace;
  workspace.write("k.br", kTwoKernels);
  workspace.write("bad.br", "kernel void f(out float r<>) { r = ; }");
  workspace.write("old.txt", "kept");
  CHECK(workspace.runnel({"compile", "bad.br", "--emit", "ir", "-o", "old.txt"}).status == 1);
  CHECK(workspace.runnel({"compile", "k.br", "--emit", "ir", "-o", "./k.br"}).status == 1);
  CHECK(workspace.read("old.txt") == "kept");
  CHECK(workspace.read("k.br") == kTwoKernels);
}

TEST_CASE("devices lists the same devices as text and as JSON") {
  const Workspace workspace;
  const std::string text = workspace.runnel({"devices"}).out;
  const auto report = nlohmann::json::parse(workspace.runnel({"devices", "--json"}).out);
  CHECK(report["version"] == 1);
  std::string backends;
  for (const auto& device : report["devices"]) {
    CHECK(contains(text, device["index"].dump() + ": " + device["name"].get<std::string>()));
    CHECK((device["software"] == false || contains(text, "software driver")));
    backends += device["backends"].dump();
  }
  for (const char* backend : {"fragment", "compute", "cpu"}) {
    CHECK(contains(backends, backend));
  }
}

TEST_CASE("devices says why something is unavailable") {
  const Workspace workspace;
  const CommandResult result = workspace.runnel({"devices"}, {"RUNNEL_LLVM=no-such-library"});
  CHECK(result.status == 0);
  CHECK(contains(result.out, "unavailable: "));
  CHECK(contains(result.out, "no-such-library"));
  if (can_test(Api::kGles)) {
    CHECK(contains(workspace.runnel({"devices"}, {"RUNNEL_API=gles", "MESA_GLES_VERSION_OVERRIDE=3.0"}).out,
                   "compute: "));
  }
}

}  // namespace
}  // namespace runnel::test
