// Slips at the command line.

#include <doctest/doctest.h>

#include <filesystem>

#include "tests/support/command.hpp"

namespace runnel::test {
namespace {

constexpr const char* kCopy = "kernel void copy(float a<>, out float b<>) { b = a; }\n";

TEST_CASE("an output goes through a link, a pipe or -, and replaces none of them") {
  const Workspace workspace;
  workspace.write("k.br", kCopy);
  workspace.write("target", "old");
  const std::string listing = workspace.runnel({"compile", "k.br", "--emit", "ir"}).out;
  REQUIRE(contains(listing, "copy"));
  CHECK(workspace.runnel({"compile", "k.br", "--emit", "ir", "-o", "-"}).out == listing);

  std::filesystem::create_symlink("target", workspace.path("link"));
  CHECK(workspace.runnel({"compile", "k.br", "--emit", "ir", "-o", "link"}).status == 0);
  CHECK(std::filesystem::is_symlink(workspace.path("link")));
  CHECK(workspace.read("target") == listing);

  const char* script = R"(mkfifo pipe; timeout 20 cat pipe & "$0" compile k.br --emit ir -o pipe; wait)";
  CHECK(workspace.run({"sh", "-c", script, build_path("bin/runnel")}).out == listing);
  CHECK(std::filesystem::is_fifo(workspace.path("pipe")));
}

TEST_CASE("no option writes over a Brook source") {
  const Workspace workspace;
  workspace.write("k.br", kCopy);
  workspace.write("other.br", kCopy);
  const std::string runnel = build_path("bin/runnel");
  for (const std::vector<std::string>& words : std::vector<std::vector<std::string>>{
           {runnel, "bench", "--json", "k.br"},
           {runnel, "bench", "--html", "k.br"},
           {runnel, "compile", "other.br", "--emit", "ir", "-o", "k.br"},
           {runnel, "compile", "k.br", "--emit", "ir", "-o", "k.ir", "--depfile", "k.br"},
           {build_path("bin/brcc"), "--depfile", "k.br", "k.br"}}) {
    const CommandResult result = workspace.run(words);
    CHECK(result.status == 1);
    CHECK(contains(result.err, "would replace the source 'k.br'"));
    REQUIRE(workspace.read("k.br") == kCopy);
  }
}

TEST_CASE("check and compile say when they had nothing to look at") {
  const Workspace workspace;
  workspace.write("main.cpp", "const char* source = \"kernel void f(\";\n");
  workspace.write("empty.br", "");
  workspace.write("bad.br", "kernel void f(out float r<>) { r = ; }");
  CHECK(contains(workspace.runnel({"check", "main.cpp"}).err, "no kernels found"));
  CHECK(contains(workspace.runnel({"compile", "empty.br", "--emit", "ir"}).err, "has no kernel"));
  const CommandResult result = workspace.runnel({"check", "absent.br", "bad.br"});
  CHECK(result.status == 1);
  CHECK(contains(result.err, "cannot read 'absent.br'"));
  CHECK(contains(result.err, "bad.br:1:"));
}

TEST_CASE("a missing command or dialect is pointed out") {
  const Workspace workspace;
  workspace.write("k.br", kCopy);
  workspace.write("main.cpp", "#include \"brookgenfiles/k.h\"\nint main() {}\n");
  CHECK(contains(workspace.runnel({"k.br"}).err, "\n  run "));
  CHECK(contains(workspace.runnel({"run", "k.br", "main.cpp"}).err, "add --dialect brook+"));
}

TEST_CASE("brcc takes endings in capitals, and no folder as a prefix") {
  const Workspace workspace;
  workspace.write("K.BR", kCopy);
  workspace.write("K.BRH", "kernel void copy(float a<>, out float b<>);\n");
  for (const char* file : {"K.BR", "K.BRH"}) {
    CHECK(workspace.run({build_path("bin/brcc"), file}).status == 0);
  }
  CHECK(contains(workspace.read("K.cpp"), "runnel_kernel_copy"));
  CHECK(contains(workspace.read("K.hpp"), "copy"));
  CHECK(contains(workspace.run({build_path("bin/brcc"), "-o", "./", "K.BR"}).err, "./NAME"));
}

TEST_CASE("the CPU answers to RUNNEL_DEVICE=cpu, and tune takes a backend") {
  const Workspace workspace;
  workspace.write("k.br", kCopy);
  std::vector<std::string> words = {"tune", "k.br", "--shape", "4", "--seconds", "0.01"};
  CHECK(contains(workspace.runnel(words, {"RUNNEL_DEVICE=cpu"}).out, "; native"));
  CHECK(contains(workspace.runnel(words, {"RUNNEL_DEVICE=abacus"}).err, "it has another name"));
  words.insert(words.end(), {"--backend", "fragment"});
  CHECK(contains(workspace.runnel(words).out, "-fragment-auto.json"));
}

TEST_CASE("no tool replaces a source that it did not generate, or writes anything beside it") {
  const std::string runnel = build_path("bin/runnel");
  const std::string brcc = build_path("bin/brcc");
  const std::pair<std::string, std::vector<std::string>> cases[] = {
      {"k.h", {brcc, "--dialect", "brook+", "k.br"}},
      {"k_gpu.h", {brcc, "--dialect", "brook+", "k.br"}},
      {"k.cpp", {brcc, "--dialect", "brook+", "k.br"}},
      {"k.cpp", {brcc, "k.br"}},
      {"table", {brcc, "--depfile", "table", "k.br"}},
      {"k.h", {runnel, "compile", "k.br", "--dialect", "brook+", "--emit", "cpp", "-o", "k.cpp"}},
      {"k.HPP", {runnel, "compile", "k.br", "--emit", "header", "-o", "k.HPP"}},
      {"k.frag", {runnel, "compile", "k.br", "--emit", "fragment", "-o", "k.frag"}},
      {"table", {runnel, "compile", "k.br", "--emit", "ir", "-o", "./table"}},
      {"main.c", {runnel, "compile", "k.br", "--emit", "ir", "-o", "k.ir", "--depfile", "main.c"}},
      {"table", {runnel, "bench", "k.br", "--json", "table"}},
      {"main.cc", {runnel, "selftest", "--json", "main.cc"}},
      {"table", {runnel, "apply", "k.br", "a=4:0..1", "b=table"}}};
  for (const auto& [source, words] : cases) {
    const Workspace workspace;
    workspace.write("k.br", std::string("#include \"table\"\n") + kCopy);
    workspace.write("table", "// Mine.\n");
    workspace.write(source, "// Mine.\n");
    const CommandResult result = workspace.run(words);
    CHECK_MESSAGE(contains(result.err, "would replace the source"), result.err);
    CHECK(workspace.read(source) == "// Mine.\n");
    for (const std::string other : {"k.h", "k_gpu.h", "k.cpp", "k.ir"}) {
      CHECK(std::filesystem::exists(workspace.path(other)) == (other == source));
    }
  }
}

TEST_CASE("a tool replaces an empty file, and its own") {
  const Workspace workspace;
  workspace.write("k.br", kCopy);
  for (const char* name : {"k.h", "k.hpp", "k.comp"}) {
    workspace.write(name, "");
  }
  for (int round = 0; round < 2; ++round) {
    CHECK(workspace.run({build_path("bin/brcc"), "--dialect", "brook+", "k.br"}).status == 0);
    CHECK(workspace.runnel({"compile", "k.br", "--emit", "header", "-o", "k.hpp"}).status == 0);
    CHECK(workspace.runnel({"compile", "k.br", "--emit", "compute", "-o", "k.comp"}).status == 0);
  }
}

}  // namespace
}  // namespace runnel::test
