// The examples of docs/porting.md, against a tree that was installed and then moved.

#include <filesystem>

#include "tests/runtime/brook/driver/brcc.hpp"

namespace runnel::test {
namespace {

constexpr const char* kExpected = "brightest 2.25\n0.50 1.00 1.50 2.25\n";

void prepare(const Workspace& workspace) {
  output_of(workspace.run({"cmake", "--install", build_path(""), "--prefix", "staged"}));
  std::filesystem::rename(workspace.path("staged"), workspace.path("brook"));
  std::filesystem::copy(source_path("docs/examples/porting"), workspace.path("project"));
}

TEST_CASE("an old makefile builds a library and a program with brcc, g++ and -lbrook alone") {
  const Workspace workspace;
  prepare(workspace);
  output_of(workspace.run({"make", "-C", "project", "BROOKROOT=" + workspace.path("brook")}));
  // Without the variable another version of Mesa may run, which would truncate this one's cache.
  for (const std::string runtime : {"ogl", "cpu"}) {
    CHECK(output_of(workspace.run(
              {"env", "-u", "LD_LIBRARY_PATH", "-u", "MESA_LOADER_DRIVER_OVERRIDE", "project/expose"},
              {"BRT_RUNTIME=" + runtime, "MESA_SHADER_CACHE_DISABLE=true"})) == kExpected);
  }
}

TEST_CASE("a makefile that only lists its files gets its rules from the tree") {
  const Workspace workspace;
  prepare(workspace);
  std::filesystem::rename(workspace.path("project/measure.br"), workspace.path("project/measure.bri"));
  workspace.write("project/Makefile",
                  "EXECUTABLE = expose\nFILES = main tone measure\nLIBRARIES = $(RUNTIME_LIBS)\n"
                  "BRCCFLAGS = -A\ninclude $(BROOKDIR)/common.mk\n");
  const auto make = [&](const std::string& target) {
    return workspace.run({"make", "-j2", "-C", "project", "BROOKDIR=../brook", target}, {"BRT_RUNTIME=ogl"});
  };
  workspace.write("project/expose.gold", kExpected);
  CHECK(contains(output_of(make("regression")), "expose passed"));
  workspace.write("project/expose.gold", "something else\n");
  CHECK(make("regression").status != 0);
  output_of(make("clean"));
  CHECK_FALSE(std::filesystem::exists(workspace.path("project/bin/expose")));
}

TEST_CASE("a CMake project builds the same sources") {
  const Workspace workspace;
  prepare(workspace);
  output_of(workspace.run({"cmake", "-G", "Ninja", "-S", "project", "-B", "out",
                           "-DCMAKE_PREFIX_PATH=" + workspace.path("brook")}));
  output_of(workspace.run({"cmake", "--build", "out"}));
  CHECK(output_of(workspace.run({"out/expose"}, {"RUNNEL_BACKEND=compute"})) == kExpected);
}

TEST_CASE("a Brook+ makefile finds its compiler, headers and libraries in sdk") {
  const Workspace workspace;
  prepare(workspace);
  std::filesystem::create_directory_symlink("brook/sdk", workspace.path("sdk"));
  workspace.write("app/twice.br", R"(
    #include <stdio.h>
    kernel void twice(int a<>, out int r<>) { r = 2 * a; }
    int main(void) {
      unsigned one = 1;
      int value = 21;
      brook::Stream<int> a(1, &one), r(1, &one);
      a.read(&value);
      twice(a, r);
      r.write(&value);
      printf("%d", value);
      return 0;
    })");
  workspace.write("app/Makefile",
                  "all:\n"
                  "\t../sdk/bin/brcc$(D) -pp -o twice twice.br\n"
                  "\tg++ -I../sdk/include twice.cpp -o twice$(D) -L../sdk/lib -lbrook$(D) -lbrook_cal$(D)\n");
  for (const std::string suffix : {"", "_d"}) {
    output_of(workspace.run({"make", "-C", "app", "D=" + suffix}));
    CHECK(output_of(
              workspace.run({"sh", "-c", "LD_LIBRARY_PATH=sdk/lib:$LD_LIBRARY_PATH exec app/twice" + suffix},
                            {"BRT_RUNTIME=cal"})) == "42");
  }
  output_of(workspace.run(
      {"c++", "-Ibrook/include", "app/twice.cpp", "-L" + workspace.path("brook/lib"), "-lbrook_cal"}));
  CHECK(output_of(workspace.run({"./a.out"}, {"BRT_RUNTIME=cal"})) == "42");
}

}  // namespace
}  // namespace runnel::test
