#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/support/files.hpp"
#include "tests/support/command.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/skip.hpp"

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

TEST_CASE("a program is built again when a header that it asks for appears or disappears") {
  const struct {
    const char* why;
    const char* condition;
    const char* header;
  } cases[] = {
      {"beside the file that asks", "#if __has_include(\"extra.h\")", "lib/extra.h"},
      {"in a folder of -I that is absent", "#if 1 && \\\n __has_include(<a/b/extra>)", "absent/a/b/extra"},
      {"in a folder of CXXFLAGS", "#if __has_include(<extra.h>)", "flagged/extra.h"},
      {"in a folder of CPATH", "#if __has_include(<extra.h>)", "path/extra.h"},
      {"named by a macro", "#define NAME \"extra.h\"\n#if __has_include(NAME)", "extra.h"},
      {"named by -D", "#if __has_include(GIVEN)", "absent/given.h"},
  };
  for (const auto& each : cases) {
    INFO(std::string(each.why));
    const Workspace workspace;
    workspace.write("main.c", kPrintValue);
    workspace.write("value.h", "#include \"lib/ask.h\"\n");
    workspace.write("lib/ask.h",
                    std::string(each.condition) + "\n#define VALUE 1\n#else\n#define VALUE 0\n#endif\n");
    const auto run = [&] {
      return workspace
          .runnel({"run", "-Iabsent", "-DGIVEN=<given.h>", "main.c"},
                  {"CXXFLAGS=-isystem flagged", "CPATH=path"})
          .out;
    };
    CHECK(run() == "0");
    workspace.write(each.header, "");
    CHECK(run() == "1");
    std::filesystem::remove(workspace.path(each.header));
    CHECK(run() == "0");
  }
}

TEST_CASE("a Brook+ file's own header wins over the generated one, which brookgenfiles still gives") {
  const Workspace workspace;
  workspace.write("gain.h", "#pragma once\n#define GAIN 3\ntypedef struct { int a; int b; } Pair;\n");
  workspace.write("gain.br", R"(
    #include "gain.h"
    kernel void amplify(Pair v<>, out int r<>) { r = GAIN * v.b; }
    int gain(void) { return GAIN; })");
  workspace.write("main.cpp", R"(
    #include <brook/device.h>
    #include <brook/stream.h>
    #include <stdio.h>
    #include "brookgenfiles/gain.h"
    int gain();
    int main() {
      unsigned one = 1;
      Pair pair = {1, 5};
      int result = 0;
      brook::Stream<Pair> v(1, &one);
      brook::Stream<int> r(1, &one);
      v.read(&pair);
      amplify(v, r);
      r.write(&result);
      printf("%d %d", gain(), result);
    })");
  const CommandResult result = workspace.runnel(
      {"run", "--dialect", "brook+", "gain.br", "main.cpp", "-lbrook_cal", "--backend", "fragment"});
  CHECK_MESSAGE(result.out == "3 15", result.err);
}

TEST_CASE("brook::initialize describes the device that it opens") {
  const Workspace workspace;
  workspace.write("main.br", R"(
    int main(void) {
      char* about = 0;
      int threads = 0;
      brook::initialize("ogl", 0, 0, 0);
      brook::initialize("ogl", 0, &about, &threads);
      return about[0] != 0 && threads == 1 ? 0 : 1;
    })");
  const CommandResult result = workspace.runnel({"run", "main.br"});
  CHECK_MESSAGE(result.status == 0, result.err);
}

TEST_CASE("a forked child is refused OpenGL at once, computes on the CPU, and exits cleanly") {
  if (gl_is_zink()) {
    return skip("zink's own exit handler crashes in a forked child");
  }
  const Workspace workspace;
  workspace.write("fork.cpp", R"cpp(
#include <sys/wait.h>
#include <unistd.h>
#include <cstdio>
#include <cstring>
#include <runnel/gl.hpp>
#include <runnel/module.hpp>
    using namespace runnel;
    template <typename Work>
    void refuse(Work work) {
      try {
        work();
      } catch (const DeviceError& error) {
        std::printf("%s ", std::strstr(error.what(), "was forked") ? "refused" : error.what());
      }
    }
    bool in_child() {
      std::fflush(stdout);
      if (fork() == 0) {
        alarm(60);
        return true;
      }
      int status = -1;
      wait(&status);
      std::printf("status %d\n", status);
      return false;
    }
    int main() {
      const Kernel twice = compile("kernel void twice(int a<>, out int r<>) { r = 2 * a; }")["twice"];
      const auto doubled = [&](const Stream<int>& s) {
        twice(s, s);
        std::printf("%d ", s.to_vector().back());
      };
      const std::vector<int> ones(1 << 22, 1);
      const Stream<int> on_cpu = Device::open({.backend = Backend::kCpu}).upload(ones);
      doubled(on_cpu);
      if (in_child()) {
        doubled(Device::open({.backend = Backend::kFragment}).upload(ones));
        return 0;
      }
      const Device device = Device::open({.backend = Backend::kCompute});
      const Stream<int> on_gl = device.upload(ones);
      doubled(on_gl);
      twice(on_gl, on_gl);
      if (in_child()) {
        refuse([&] { twice(on_gl, on_gl); });
        refuse([&] { (void)on_gl.to_vector(); });
        refuse([&] { device.finish(); });
        refuse([&] { (void)Device::open({.backend = Backend::kFragment}); });
        refuse([&] { (void)gl::borrow_context(); });
        doubled(on_cpu);
        doubled(Device::open().upload(ones));
        return 0;
      }
      doubled(on_gl);
    })cpp");
  const CommandResult result = workspace.runnel({"run", "fork.cpp"});
  CHECK(result.out == "2 2 status 0\n2 refused refused refused refused refused 4 2 status 0\n8 ");
  CHECK(result.err == "");
}

}  // namespace
}  // namespace runnel::test
