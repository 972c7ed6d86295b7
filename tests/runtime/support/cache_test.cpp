#include "runtime/support/cache.hpp"

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>

#include "runtime/support/files.hpp"
#include "runtime/support/process.hpp"

namespace runnel {
namespace {

namespace fs = std::filesystem;

constexpr CacheKind kKind = CacheKind::kHostProgram;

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
  Cache cache{folder, kKind};
  int builds = 0;
};

TEST_CASE("keys depend on where parts end") { CHECK(content_key({"ab", "c"}) != content_key({"a", "bc"})); }

TEST_CASE_FIXTURE(CacheFixture, "an entry is built once, in a private folder") {
  fetch(cache);
  fetch(Cache(folder, kKind));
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
  for (const Cache& unusable :
       {Cache("", kKind), Cache(home.path() + "/file/below", kKind), Cache(folder, kKind, 10)}) {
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
  const Cache small(folder, kKind, 10000);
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

TEST_CASE_FIXTURE(CacheFixture, "all kinds of entry share one bound, also after the ledger is lost") {
  constexpr std::uint64_t kBound = 200'000;
  for (std::size_t i = 0; i < 120; ++i) {
    const Cache bounded(folder, static_cast<CacheKind>(i % kCacheKinds), kBound);
    const std::string contents(i * 997 % 20'000, 'x');
    REQUIRE(bounded.write(std::to_string(i), contents));
    CHECK(bounded.read(std::to_string(i)) == contents);
    std::uint64_t total = 0;
    for (const CacheUsage::Tally& tally : cache_usage(folder).entries) {
      total += tally.bytes;
    }
    CHECK(total <= kBound);
    CHECK((i < 40 || total > kBound / 2));
    if (i % 25 == 0) {
      REQUIRE(fs::remove(folder + "/entries-v2/usage"));
    }
  }
}

TEST_CASE_FIXTURE(CacheFixture, "an entry serves only its own key and kind") {
  const fs::path first = fetch(cache).path;
  const std::string whole = read_file(first);
  CHECK_FALSE(Cache(folder, CacheKind::kSpirv).read(content_key({"true"})).has_value());
  write_file(cache.file("other", [](const std::string& path) { write_file(path, "text"); }).path, whole);
  CHECK_FALSE(cache.read("other").has_value());
}

TEST_CASE_FIXTURE(CacheFixture, "a link, a pipe or a folder in an entry's place is not used") {
  const std::string path = fetch(cache).path;
  const std::string precious = home.path() + "/precious";
  write_file(precious, "mine");
  fs::remove(path);
  fs::create_symlink(precious, path);
  fetch(cache);
  CHECK(read_file(precious) == "mine");
  fs::remove(path);
  REQUIRE(mkfifo(path.c_str(), S_IRWXU) == 0);
  fetch(cache);
  fs::remove(path);
  fs::create_directory(path);
  CHECK(fetch(cache).scratch.has_value());
  CHECK(builds == 4);
  CHECK(cache_usage(folder).unfinished.files == 0);
}

TEST_CASE_FIXTURE(CacheFixture, "a cache inside a folder that anyone may rearrange is not trusted") {
  fetch(cache);
  CHECK(cache_obstacle(folder).empty());
  fs::permissions(folder, fs::perms::all);
  CHECK(fetch(cache).scratch.has_value());
  CHECK(cache_obstacle(folder).find("only you can change") != std::string::npos);
  fs::permissions(folder, fs::perms::all | fs::perms::sticky_bit);
  CHECK_FALSE(fetch(cache).scratch.has_value());
}

TEST_CASE_FIXTURE(CacheFixture,
                  "an entry beyond the process's limit on file size is dropped, with no signal") {
  rlimit before{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &before) == 0);
  const rlimit lowered{1 << 20, before.rlim_max};
  REQUIRE(setrlimit(RLIMIT_FSIZE, &lowered) == 0);
  const bool large = cache.write("large", std::string(2 << 20, 'x'));
  const bool small = cache.write("small", "x");
  REQUIRE(setrlimit(RLIMIT_FSIZE, &before) == 0);
  CHECK_FALSE(large);
  CHECK(small);
}

}  // namespace
}  // namespace runnel
