#include <doctest/doctest.h>

#include <algorithm>

#include "tests/fuzz/mutator.hpp"
#include "tests/fuzz/targets.hpp"

namespace runnel::fuzz {
namespace {

/// Inputs that were accepted become seeds, so that edits pile up.
void run_seeded(const Target& target, int runs) {
  constexpr std::size_t kLongestSeed = 1500;
  std::vector<std::string> seeds = target.seeds();
  std::erase_if(seeds, [](const std::string& seed) { return seed.size() > kLongestSeed; });
  REQUIRE(!seeds.empty());
  const std::vector<std::string> words = split_words(target.words);
  test::Random random(1);
  int accepted = 0;
  for (int run = 0; run < runs; ++run) {
    const std::string other = random.pick(seeds);
    const std::string input = mutate(random.pick(seeds), other, words, random);
    CAPTURE(input);
    bool is_accepted = false;
    REQUIRE_NOTHROW(is_accepted = target.run(input));
    if (is_accepted) {
      seeds.push_back(input);
      ++accepted;
    }
  }
  CHECK(accepted > runs / 50);
  CHECK(accepted < runs);
}

TEST_CASE("edited kernels are refused or become code") { run_seeded(kKernels, 6000); }
TEST_CASE("edited programs are refused or translated") { run_seeded(kProgram, 3000); }
TEST_CASE("edited modules are refused or loaded") { run_seeded(kModule, 2000); }
TEST_CASE("edited arrays are refused or read") { run_seeded(kNpy, 3000); }
TEST_CASE("edited cache entries are used or made again") { run_seeded(kCache, 200); }
TEST_CASE("edited tuning files are ignored or read") { run_seeded(kTuning, 2000); }

TEST_CASE("an extern declaration that is left to the host leaves no constant behind") {
  const std::string kernel = "kernel void k(out int r<>) { r = n; }\n";
  CHECK(kKernels.run("extern const int n = 4;" + kernel));
  CHECK(kKernels.run("extern const int n = 4, *p;\n"));
  CHECK(!kProgram.run("extern const int n = 4, *p;" + kernel));
}

TEST_CASE("a cache entry with a right checksum and wrong fields is made again") {
  CHECK(kCache.run(kCache.seeds().back()));
  CHECK(!kCache.run(""));
  CHECK(!kCache.run("0:3:abc0:"));
  CHECK(!kCache.run("0:4:abcd0:1:h10:999999999q0:"));
}

}  // namespace
}  // namespace runnel::fuzz
