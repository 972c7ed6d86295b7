#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <iomanip>
#include <runnel/print.hpp>
#include <set>
#include <sstream>

#include "runtime/support/output_files.hpp"
#include "tests/runtime/io/files.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

std::set<std::string> names_in(const Workspace& workspace) {
  std::set<std::string> names;
  for (const auto& file : fs::directory_iterator(workspace.path(""))) {
    names.insert(file.path().filename());
  }
  return names;
}

std::string printed(const AnyStream& stream) {
  std::ostringstream text;
  text << stream;
  return text.str();
}

TEST_CASE("a save that runs out of room leaves the old file, behind a link too") {
  const Workspace workspace;
  workspace.write("old.npy", "old");
  fs::create_symlink("old.npy", workspace.path("link.npy"));
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit small{1000, usual.rlim_max};
  for (const char* name : {"old.npy", "link.npy", "new.npy"}) {
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const std::string error =
        file_error([&] { io::save(workspace.path(name), std::vector<int>(1000), {1000}); });
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    check_contains(error, name + std::string("': File too large"));
  }
  CHECK(workspace.read("old.npy") == "old");
  CHECK(names_in(workspace) == std::set<std::string>{"link.npy", "old.npy"});
}

TEST_CASE("a save keeps links and permissions, and takes any name") {
  const Workspace workspace;
  const std::vector<int> values = {1, 2};
  const fs::perms mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  workspace.write("data/old", "old");
  fs::permissions(workspace.path("data/old"), mode);
  fs::create_symlink("data/old", workspace.path("link.npy"));
  fs::create_symlink("data/new", workspace.path("dangling.npy"));
  fs::create_symlink("cycle.npy", workspace.path("cycle.npy"));
  for (const std::string& name :
       {std::string("link.npy"), std::string("dangling.npy"), std::string(251, 'n') + ".npy"}) {
    io::save(workspace.path(name), values, {2});
    CHECK(values_of<int>(io::read(workspace.path(name))) == values);
  }
  CHECK(fs::is_symlink(workspace.path("link.npy")));
  CHECK(fs::exists(workspace.path("data/new")));
  CHECK(fs::status(workspace.path("data/old")).permissions() == mode);
  check_contains(file_error([&] { io::save(workspace.path("cycle.npy"), values, {2}); }), "symbolic links");
  check_contains(file_error([&] { io::save(workspace.path("absent/a.npy"), values, {2}); }), "No such file");
}

TEST_CASE("when one of several files cannot be put in place, the others are put back") {
  const Workspace workspace;
  workspace.write("old", "old");
  {
    OutputFiles files;
    for (const char* name : {"old", "new", "blocked"}) {
      files.add(workspace.path(name), "new");
    }
    workspace.write("blocked/inside", "");
    CHECK_THROWS_WITH_AS(files.commit(), doctest::Contains("blocked': Is a directory"), Error);
  }
  CHECK(workspace.read("old") == "old");
  CHECK(names_in(workspace) == std::set<std::string>{"blocked", "old"});
}

TEST_CASE("a stream of integers prints exactly as NumPy prints it") {
  const Workspace workspace;
  run_numpy(workspace, R"(
shapes = [(3,), (1000,), (1001,), (2, 40), (2, 3, 4), (40, 50), (6, 7, 30), (7, 2, 9, 11), (0, 2)]
for i, shape in enumerate(shapes):
    values = (np.arange(np.prod(shape)) * 7919 % 10**(i + 2) - 50).reshape(shape)
    np.save(str(i), values.astype('i8' if i % 2 else 'i4'))
    open(f'{i}.txt', 'w').write(str(values))
)");
  for (const Device& device : test_devices()) {
    for (int i = 0; i < 9; ++i) {
      INFO(label(device));
      const std::string name = std::to_string(i);
      CHECK(printed(io::load(device, workspace.path(name + ".npy"))) == workspace.read(name + ".txt"));
    }
  }
}

TEST_CASE("floats, vectors, structs and views print readably") {
  struct Item {
    bool on;
    unorm8 level;
    half size;
  };
  const Device device = interpreter_device();
  const Stream<float> floats =
      device.upload(std::vector<float>{1, -0.25, NAN, 1e20F, 1.0F / 3, -INFINITY}, {2, 3});
  CHECK(printed(floats) == "[[       1    -0.25      nan]\n [   1e+20 0.333333     -inf]]");
  std::ostringstream styled;
  styled << std::fixed << std::setprecision(2) << floats.view({0, 1}, {2, 2});
  CHECK(styled.str() == "[[-0.25]\n [ 0.33]]");
  CHECK(printed(device.upload(std::vector<uchar2>{{1, 200}, {65, 3}})) == "[( 1, 200) (65,   3)]");
  CHECK(printed(device.upload(std::vector<Item>{{true, unorm8(51), half::from_float(1.5)}})) ==
        "[(true, 0.2, 1.5)]");
  CHECK(printed(device.upload(std::vector<std::uint64_t>{UINT64_MAX})) == "[18446744073709551615]");
  CHECK(printed({}) == "(null stream)");
}

}  // namespace
}  // namespace runnel::test
