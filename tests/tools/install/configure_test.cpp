// Runnel's own CMake files, as someone meets them who builds it or includes it.

#include <set>

#include "runtime/support/files.hpp"
#include "tests/tools/install/installing.hpp"

namespace runnel::test {
namespace {

/// The packages in the command that a failed configuration suggests.
std::set<std::string> suggested_packages(const Workspace& workspace, std::vector<std::string> words) {
  words.insert(words.begin(), {"cmake", "-G", "Ninja", "-S", source_path(""), "-B", "out"});
  const CommandResult result = workspace.run(words);
  INFO(result.err);
  CHECK(result.status != 0);
  const std::string command = "sudo apt install";
  const std::size_t start = result.err.find(command);
  REQUIRE(start != std::string::npos);
  std::istringstream rest(lines_of(result.err.substr(start + command.size())).front());
  std::set<std::string> packages;
  for (std::string package; rest >> package;) {
    CHECK(contains(result.err, '(' + package + ')'));
    packages.insert(package);
  }
  return packages;
}

TEST_CASE("every missing dependency is named with its package, all at once") {
  const Workspace workspace;
  CHECK(suggested_packages(workspace, {"-DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON"}) ==
        std::set<std::string>{"libtbb-dev"});

  const std::set<std::string> libraries = {"libfmt-dev",
                                           "nlohmann-json3-dev",
                                           "libtbb-dev",
                                           "libcli11-dev",
                                           "libjpeg-dev",
                                           "libpng-dev",
                                           "libxxhash-dev",
                                           "libegl-dev",
                                           "python3-glad",
                                           "libshaderc-dev",
                                           "libspirv-cross-c-shared-dev",
                                           "spirv-tools",
                                           "glslang-dev",
                                           "glslang-tools",
                                           "libexif-dev",
                                           "libzip-dev"};
  std::filesystem::remove_all(workspace.path("out"));
  CHECK(suggested_packages(
            workspace,
            {"-DCMAKE_FIND_ROOT_PATH=" + workspace.path("empty"), "-DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY",
             "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
             "-DRUNNEL_GLAD=OFF", "-DRUNNEL_GLSLANG_VALIDATOR=OFF"}) == libraries);

  const std::string installed_by_scripts = read_file(source_path("tools/scripts/packages.txt"));
  for (const std::string& package : libraries) {
    CHECK_MESSAGE(contains(installed_by_scripts, "\nbuild  " + package + ' '), package);
  }
}

TEST_CASE(
    "a project that includes Runnel keeps its settings and names, and gets nothing that it does not use") {
  const Workspace workspace;
  succeed(workspace, {"cmake", "-G", "Ninja", "-S", source_path("tests/tools/install/parent"), "-B", "out",
                      "-DRUNNEL_SOURCE=" + source_path("")});
  CHECK(contains(succeed(workspace, {"cmake", "--build", "out"}), "no work to do"));
  succeed(workspace, {"cmake", "--install", "out", "--prefix", workspace.path("tree")});
  for (const char* path : {"tree", "out/CPackConfig.cmake", "out/runnel/tests", "out/runnel/bench"}) {
    CHECK_MESSAGE(!std::filesystem::exists(workspace.path(path)), path);
  }
}

}  // namespace
}  // namespace runnel::test
