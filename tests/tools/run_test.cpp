#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/support/files.hpp"
#include "tests/support/command.hpp"

namespace runnel::test {
namespace {

/// C, which compiles quickly, for the tests that are not about kernels.
constexpr const char* kPrintValue = R"(
  #include <stdio.h>
  #include "value.h"
  int main(void) { printf("%d", VALUE); })";

TEST_CASE("the manual's first examples run on every backend") {
  const Workspace workspace;
  const std::string first = source_path("docs/examples/first.cpp");
  const std::string smooth = source_path("docs/examples/smooth.br");
  for (const std::string backend : {"fragment", "compute", "CPU"}) {
    const CommandResult result = workspace.runnel({"run", first, "--backend", backend});
    INFO(backend, result.err);
    CHECK(result.status == 0);
    CHECK(workspace.runnel({"run", "--backend", backend, smooth}).out == "3.0 5.0 5.0 5.0 3.0\n");
  }
}

TEST_CASE("the quickstart's example is right on every backend") {
  const CommandResult result = Workspace().runnel({"run", source_path("docs/examples/backends.cpp")});
  INFO(result.out, result.err);
  CHECK(result.status == 0);
  for (const char* line :
       {"fragment  1 3 5 7 ... right", "compute   1 3 5 7 ... right", "cpu       1 3 5 7 ... right"}) {
    CHECK(contains(result.out, line));
  }
}

TEST_CASE("arguments, standard output and the exit status belong to the program") {
  const Workspace workspace;
  workspace.write("echo.c", R"(
    #include <stdio.h>
    #include <stdlib.h>
    #warning "goes to standard error"
    int main(int argc, char** argv) {
      for (int i = 1; i < argc; ++i) printf("[%s]", argv[i]);
      printf(" %s", getenv("RUNNEL_BACKEND"));
      return 7;
    })");
  const CommandResult result =
      workspace.runnel({"run", "echo.c", "--backend", "compute", "--", "--help", "a b", "", "--", "$HOME"},
                       {"RUNNEL_BACKEND=cpu"});
  CHECK(result.status == 7);
  CHECK(result.out == "[--help][a b][][--][$HOME] compute");
  CHECK(contains(result.err, "goes to standard error"));
}

TEST_CASE("a warm run starts no compiler, and whatever changes the program makes it cold") {
  const Workspace workspace;
  workspace.write("counting-c++", "#!/bin/sh\necho >>calls\nexec c++ \"$@\"\n");
  std::filesystem::permissions(workspace.path("counting-c++"), std::filesystem::perms::owner_all);
  workspace.write("main.c", kPrintValue);
  workspace.write("far/value.h", "#ifndef VALUE\n#define VALUE 1\n#endif\n");
  const auto run = [&](const std::vector<std::string>& more = {}, const std::string& flags = "") {
    workspace.write("calls", "");
    std::vector<std::string> words = {"run", "-Inear", "-I", "far", "main.c"};
    words.insert(words.end(), more.begin(), more.end());
    const CommandResult result =
        workspace.runnel(words, {"CXX=" + workspace.path("counting-c++"), "CXXFLAGS=" + flags});
    return result.out + (workspace.read("calls").empty() ? " warm" : " cold") + result.err;
  };
  CHECK(run() == "1 cold");
  CHECK(run() == "1 warm");
  CHECK(run({"--backend", "cpu", "--", "argument"}) == "1 warm");
  workspace.write("main.c", kPrintValue);
  CHECK(run() == "1 warm");
  CHECK(run({"-DVALUE=2"}) == "2 cold");
  CHECK(run({}, "-DVALUE=3") == "3 cold");

  const auto saved = std::filesystem::last_write_time(workspace.path("far/value.h"));
  workspace.write("far/value.h", "#ifndef VALUE\n#define VALUE 4\n#endif\n");
  std::filesystem::last_write_time(workspace.path("far/value.h"), saved);
  CHECK(run() == "4 cold");
  workspace.write("near/value.h", "#define VALUE 5\n");
  CHECK(run() == "5 cold");
  CHECK(run() == "5 warm");

  for (const auto& entry : std::filesystem::recursive_directory_iterator(workspace.path(".cache"))) {
    if (entry.is_regular_file()) {
      std::filesystem::resize_file(entry.path(), entry.file_size() / 2);
    }
  }
  CHECK(run() == "5 cold");
}

TEST_CASE("a file saved during the build is not cached as the old program") {
  const Workspace workspace;
  workspace.write("editing-c++", "#!/bin/sh\nc++ \"$@\" && echo '#define VALUE 2' >value.h\n");
  std::filesystem::permissions(workspace.path("editing-c++"), std::filesystem::perms::owner_all);
  workspace.write("main.c", kPrintValue);
  workspace.write("value.h", "#define VALUE 1\n");
  CHECK(workspace.runnel({"run", "main.c"}, {"CXX=./editing-c++"}).out == "1");
  CHECK(workspace.runnel({"run", "main.c"}, {"CXX=./editing-c++"}).out == "2");
}

TEST_CASE("a program runs without a usable cache, and leaves nothing behind") {
  const Workspace workspace;
  workspace.write("main.c", kPrintValue);
  workspace.write("value.h", "#define VALUE 1\n");
  std::filesystem::create_directory(workspace.path("tmp"));
  CHECK(workspace
            .runnel({"run", "main.c"}, {"RUNNEL_CACHE_DIR=main.c/cache", "TMPDIR=" + workspace.path("tmp")})
            .out == "1");
  CHECK(std::filesystem::is_empty(workspace.path("tmp")));
}

TEST_CASE("-L and -l link a library, and a new version of it is noticed") {
  const Workspace workspace;
  workspace.write("main.c", kPrintValue);
  workspace.write("value.h", "int value(void);\n#define VALUE value()\n");
  for (const std::string value : {"1", "2"}) {
    workspace.write("lib/value.c", "int value(void) { return " + value + "; }");
    REQUIRE(workspace.run({"sh", "-c", "cd lib && c++ -x c -c value.c && ar rc libvalue.a value.o"}).status ==
            0);
    CHECK(workspace.runnel({"run", "-L", "lib", "-lvalue", "main.c"}).out == value);
  }
}

TEST_CASE("a program of several files mixes Brook, old C++ and new C++") {
  const Workspace workspace;
  workspace.write(
      "kernels.bri",
      "#define DEFINE(name) kernel void name(float x<>, out float r<>) { r = 2.0f * x; }\nDEFINE(twice)\n");
  workspace.write("kernels.brh", "kernel void twice(float x<>, out float r<>);\n");
  workspace.write("new.cpp",
                  "int three(auto x) requires true { return x; }\nint three() { return three(3); }\n");
  workspace.write("old.cpp", R"(
    #include <brook/brook.hpp>
    #include "built/kernels.hpp"
    int three();
    int main() throw(int) {
      char* format = "%g";
      float value = three();
      brook::stream s = brook::stream::create<float>(1);
      streamRead(s, &value);
      twice(s, s);
      streamWrite(s, &value);
      printf(format, value);
    })");
  const CommandResult result =
      workspace.runnel({"run", "old.cpp", "new.cpp", "kernels.bri", "kernels.brh", "--backend", "fragment"});
  INFO(result.err);
  CHECK(result.out == "6");
}

TEST_CASE("a run that cannot start says why") {
  const Workspace workspace;
  workspace.write("host.br", "int main(void) {\n  return undeclared;\n}\n");
  workspace.write("unlinked.c", "int missing(void);\nint main(void) { return missing(); }\n");
  const struct {
    std::vector<std::string> words;
    std::string message;
    std::vector<std::string> variables{};
  } cases[] = {
      {{"run", "absent.br"}, "absent.br"},
      {{"run", "host.br"}, "host.br:2:"},
      {{"run", "unlinked.c"}, "could not be linked"},
      {{"run", "unlinked.c", "64"}, "arguments go after --"},
      {{"run", "unlinked.c", "--backend", "metal"}, "fragment, compute, cpu"},
      {{"run", "unlinked.c"}, "no-such-compiler", {"CXX=no-such-compiler"}},
  };
  for (const auto& each : cases) {
    const CommandResult result = workspace.runnel(each.words, each.variables);
    INFO(each.message, " in ", result.err);
    CHECK(result.status == 1);
    CHECK(result.out.empty());
    CHECK(contains(result.err, each.message));
  }
}

}  // namespace
}  // namespace runnel::test
