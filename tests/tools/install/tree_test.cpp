// The tree that `cmake --install` makes, after it has been moved.

#include "runtime/support/files.hpp"
#include "tests/tools/install/installing.hpp"

namespace runnel::test {
namespace {

TEST_CASE("nothing in an installed tree names a place") {
  const Workspace workspace;
  const std::string root = install_and_move(workspace, "moved");
  const CommandResult found = workspace.run(
      {"grep", "-rlIF", "-e", workspace.path("staged"), "-e", source_path(""), "-e", build_path(""), root});
  CHECK_MESSAGE(found.status == 1, found.out);
  for (const std::string file :
       {"bin/runnel", "bin/brcc", "lib/librunnel.so", "lib/librunnel-io.so", "lib/librunnel-brook.so"}) {
    const std::string section = succeed(workspace, {"readelf", "--dynamic", "moved/" + file});
    INFO(file, section);
    CHECK(contains(section, "[$ORIGIN"));
    CHECK_FALSE(contains(section, build_path("")));
    CHECK_FALSE(contains(section, ":]"));  // An empty entry means the current folder.
  }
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
  // With this path another version of Mesa may run, which would truncate this one's cache.
  const char* others = std::getenv("LD_LIBRARY_PATH");
  succeed(workspace, {"./first"},
          {"LD_LIBRARY_PATH=" + root + "/lib:" + (others != nullptr ? others : ""),
           "MESA_SHADER_CACHE_DISABLE=true"});
  CHECK(contains(succeed(workspace, {"pkg-config", "--libs", "runnel-io"},
                         {"PKG_CONFIG_PATH=" + root + "/lib/pkgconfig"}),
                 "-lrunnel-io -lrunnel"));
}

TEST_CASE("a CMake project finds the package and gets typed kernels that follow their headers") {
  const Workspace workspace;
  const std::string root = install_and_move(workspace, "moved tree");
  std::filesystem::copy(source_path("tests/tools/install/project"), workspace.path("my project"),
                        std::filesystem::copy_options::recursive);
  workspace.write("my project/first.cpp", read_file(source_path("docs/examples/first.cpp")));
  workspace.write("my project/smooth.br", read_file(source_path("docs/examples/smooth.br")));
  succeed(workspace,
          {"cmake", "-G", "Ninja", "-S", "my project", "-B", "out", "-DCMAKE_PREFIX_PATH=" + root});
  succeed(workspace, {"cmake", "--build", "out"});
  succeed(workspace, {"out/first"});
  CHECK(succeed(workspace, {"out/brook"}) == "3.0 5.0 5.0 5.0 3.0\n");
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
