#include "runtime/support/cache.hpp"

#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/support/files.hpp"
#include "runtime/support/process.hpp"

namespace runnel {
namespace {

namespace fs = std::filesystem;

struct CacheFixture {
  /// Fetches a copy of `true` and runs it.
  CachedFile fetch(const Cache& from) {
    CachedFile file = from.file(content_key({"true"}), [&](const std::string& path) {
      ++builds;
      fs::copy_file(find_program("true"), path);
    });
    CHECK(run_process({file.path}).status == 0);
    return file;
  }

  ScratchFolder home;
  std::string folder = home.path() + "/a cache/runnel";
  Cache cache{folder};
  int builds = 0;
};

TEST_CASE("keys depend on where parts end") { CHECK(content_key({"ab", "c"}) != content_key({"a", "bc"})); }

TEST_CASE_FIXTURE(CacheFixture, "an entry is built once, in a private folder") {
  fetch(cache);
  fetch(Cache(folder));
  CHECK(builds == 1);
  CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
}

TEST_CASE_FIXTURE(CacheFixture, "a damaged entry is built again") {
  const std::string path = fetch(cache).path;
  std::string flipped = read_file(path);
  flipped[100] ^= 1;
  for (const std::string& damaged : {flipped, flipped.substr(0, 200), std::string()}) {
    write_file(path, damaged);
    fetch(cache);
  }
  fetch(cache);
  CHECK(builds == 4);
}

TEST_CASE_FIXTURE(CacheFixture, "a cache that cannot be used only costs time") {
  write_file(home.path() + "/file", "");
  for (const Cache& unusable : {Cache(""), Cache(home.path() + "/file/below"), Cache(folder, 10)}) {
    const std::string path = fetch(unusable).path;
    CHECK_FALSE(fs::exists(path));
  }
  CHECK(builds == 3);
}

TEST_CASE_FIXTURE(CacheFixture, "a folder that others can write to is not trusted") {
  fs::permissions(fs::path(fetch(cache).path).parent_path(), fs::perms::all);
  CHECK(fetch(cache).scratch.has_value());
  CHECK(builds == 2);
}

TEST_CASE_FIXTURE(CacheFixture, "the entry used longest ago makes room") {
  const Cache small(folder, 2500);
  const std::string contents(1000, 'x');
  REQUIRE(small.write(content_key({"used"}), contents));
  REQUIRE(small.write(content_key({"idle"}), contents));
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
  }
  REQUIRE(small.read(content_key({"used"})) == contents);
  REQUIRE(small.write(content_key({"new"}), contents));
  CHECK(small.read(content_key({"used"})) == contents);
  CHECK(small.read(content_key({"new"})) == contents);
  CHECK_FALSE(small.read(content_key({"idle"})).has_value());
}

}  // namespace
}  // namespace runnel
