#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/support/files.hpp"
#include "tests/support/command.hpp"

namespace runnel::test {
namespace {

std::string succeed(const Workspace& workspace, const std::vector<std::string>& words,
                    std::vector<std::string> variables = {}) {
  variables.emplace_back("RUNNEL_BACKEND=fragment");
  const CommandResult result = workspace.run(words, variables);
  INFO(words.front(), ": ", result.out, result.err);
  REQUIRE(result.status == 0);
  return result.out;
}

/// Returns the tree's new place.
std::string install_and_move(const Workspace& workspace, const std::string& name) {
  succeed(workspace, {"cmake", "--install", build_path(""), "--prefix", workspace.path("staged")});
  std::filesystem::rename(workspace.path("staged"), workspace.path(name));
  return workspace.path(name);
}

TEST_CASE("a moved installation builds programs from its own files") {
  const Workspace workspace;
  const std::string root = install_and_move(workspace, "moved, é");
  std::filesystem::create_symlink(root + "/bin/runnel", workspace.path("link"));
  const CommandResult result =
      workspace.run({"./link", "run", "-v", source_path("docs/examples/smooth.br"), "--backend", "compute"});
  INFO(result.err);
  CHECK(result.out == "3.0 5.0 5.0 5.0 3.0\n");
  CHECK(contains(result.err, root + "/include"));
  CHECK_FALSE(contains(result.err, build_path("")));

  std::filesystem::remove_all(root + "/include");
  CHECK(contains(workspace.run({"./link", "run", source_path("docs/examples/smooth.br")}).err,
                 "lacks include/runnel"));
}

TEST_CASE("pkg-config describes a moved installation") {
  const Workspace workspace;
  const std::string root = install_and_move(workspace, "moved");
  succeed(workspace,
          {"sh", "-c", R"(c++ -std=c++20 "$0" $(pkg-config --cflags --libs runnel) -o first)",
           source_path("docs/examples/first.cpp")},
          {"PKG_CONFIG_PATH=" + root + "/lib/pkgconfig"});
  succeed(workspace, {"./first"}, {"LD_LIBRARY_PATH=" + root + "/lib"});
}

TEST_CASE("a CMake project finds the package and gets typed kernels that follow their headers") {
  const Workspace workspace;
  const std::string root = install_and_move(workspace, "moved tree");
  std::filesystem::copy(source_path("tests/tools/project"), workspace.path("my project"));
  workspace.write("my project/first.cpp", read_file(source_path("docs/examples/first.cpp")));
  workspace.write("my project/odd headers/gain.h", "#define GAIN 2.0f\n");
  succeed(workspace,
          {"cmake", "-G", "Ninja", "-S", "my project", "-B", "out", "-DCMAKE_PREFIX_PATH=" + root});
  succeed(workspace, {"cmake", "--build", "out"});
  succeed(workspace, {"out/first"});
  CHECK(succeed(workspace, {"out/typed"}) == "237 124.5");
  CHECK(contains(succeed(workspace, {"cmake", "--build", "out"}), "no work to do"));

  workspace.write("my project/odd headers/gain.h", "#define GAIN 3.0f\n");
  succeed(workspace, {"cmake", "--build", "out"});
  CHECK(succeed(workspace, {"out/typed"}) == "240 126.5");

  workspace.write("my project/odd headers/gain.h", "#define GAIN unknown\n");
  const CommandResult broken = workspace.run({"cmake", "--build", "out"});
  CHECK(broken.status != 0);
  CHECK(contains(broken.out, "shapes.br:10:"));
}

}  // namespace
}  // namespace runnel::test
