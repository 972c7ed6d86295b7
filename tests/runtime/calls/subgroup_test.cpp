// Subgroup functions, against plain loops. On a driver that has subgroups they run with and without them.

#include <doctest/doctest.h>

#include <algorithm>
#include <bitset>
#include <functional>
#include <numeric>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/random.hpp"
#include "tests/support/setups.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

constexpr std::size_t kLanes = 32;
/// Two groups of three subgroups.
constexpr std::size_t kSubgroupElements = 192;

std::vector<Device> devices_with_groups() {
  std::vector<Device> devices;
  std::ranges::copy_if(test_devices(), std::back_inserter(devices),
                       [](const Device& device) { return device.backend() != Backend::kFragment; });
  if (std::ranges::any_of(devices, [](const Device& device) { return device.info().has("subgroups"); })) {
    devices.push_back(Device::open({.backend = Backend::kCompute, .limits = "no-subgroups"}));
  }
  return devices;
}

/// An expression of `v`, and what it gives a lane of a subgroup with these values.
template <typename T>
struct LaneCase {
  std::string expression;
  std::function<T(const T* values, std::size_t lane)> expected;
};

template <typename T>
void check_lanes(const std::vector<T>& values, const std::vector<LaneCase<T>>& cases) {
  std::string source =
      "extern typedef T; Attribute[GroupSize(96, 1, 1)] kernel void all(T v<>, out T r[][]) {";
  for (std::size_t row = 0; row < cases.size(); ++row) {
    source += "r[" + std::to_string(row) + "][instance().x] = " + cases[row].expression + ";";
  }
  const Kernel all = compile(source + "}").specialise(Specialisation().type<T>("T"))["all"];
  for (const Device& device : devices_with_groups()) {
    if (std::is_same_v<T, double> && !offers(device, "double")) {
      continue;
    }
    const Stream<T> results = device.stream<T>({cases.size(), values.size()});
    all.over({0}, {values.size()})(device.upload(values), results);
    const std::vector<T> found = results.to_vector();
    for (std::size_t row = 0; row < cases.size(); ++row) {
      std::vector<T> expected(values.size());
      for (std::size_t i = 0; i < values.size(); ++i) {
        expected[i] = cases[row].expected(&values[i / kLanes * kLanes], i % kLanes);
      }
      INFO(label(device), ": ", cases[row].expression);
      CHECK(std::equal(expected.begin(), expected.end(), found.begin() + row * values.size()));
    }
  }
}

/// The reduction and both scans.
template <typename T, typename Combine>
void add_folds(std::vector<LaneCase<T>>& cases, const std::string& name, T identity, Combine combine) {
  const auto upto = [=](const T* values, std::size_t end) {
    return std::accumulate(values, values + end, identity, combine);
  };
  cases.push_back({"subgroup" + name + "(v)", [=](const T* v, std::size_t) { return upto(v, kLanes); }});
  cases.push_back(
      {"subgroupInclusive" + name + "(v)", [=](const T* v, std::size_t i) { return upto(v, i + 1); }});
  cases.push_back({"subgroupExclusive" + name + "(v)", upto});
}

template <typename T>
std::vector<LaneCase<T>> ordered_folds(T least, T greatest) {
  std::vector<LaneCase<T>> cases;
  add_folds(cases, "Add", T{0}, std::plus<T>());
  add_folds(cases, "Min", greatest, [](T a, T b) { return std::min(a, b); });
  add_folds(cases, "Max", least, [](T a, T b) { return std::max(a, b); });
  return cases;
}

std::uint32_t odd_lanes(const std::uint32_t* values) {
  std::bitset<kLanes> odd;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    odd[lane] = values[lane] % 2 == 1;
  }
  return static_cast<std::uint32_t>(odd.to_ulong());
}

std::string subgroup_error(const std::string& body, int group = 64) {
  try {
    (void)compile("Attribute[GroupSize(" + std::to_string(group) +
                  ", 1, 1)] kernel void k(float v<>, out float r<>) {" + body + "}");
  } catch (const CompileError& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("subgroups vote and shuffle") {
  using Word = std::uint32_t;
  using Values = const Word*;
  using Lane = std::size_t;
  std::vector<Word> values = random_values<Word>(kSubgroupElements, 1);
  std::fill_n(values.begin() + kLanes, kLanes, 7);
  std::fill_n(values.begin() + 3 * kLanes, kLanes, 8);
  const auto odd_below = [](Values v, Lane end) -> Word {
    return std::count_if(v, v + end, [](Word value) { return value % 2 == 1; });
  };
  check_lanes<Word>(
      values,
      {{"gl_SubgroupInvocationID", [](Values, Lane i) -> Word { return i; }},
       {"gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID - instanceInGroup().x + gl_NumSubgroups",
        [](Values, Lane) -> Word { return 3; }},
       {"subgroupElect()", [](Values, Lane i) -> Word { return i == 0; }},
       {"subgroupBallot(v & 1).x", [](Values v, Lane) { return odd_lanes(v); }},
       {"subgroupAll(v & 1)", [](Values v, Lane) -> Word { return odd_lanes(v) == UINT32_MAX; }},
       {"subgroupAny(v & 1)", [](Values v, Lane) -> Word { return odd_lanes(v) != 0; }},
       {"subgroupAllEqual(v)",
        [](Values v, Lane) -> Word { return std::count(v, v + kLanes, v[0]) == kLanes; }},
       {"subgroupBallotBitCount(subgroupBallot(v & 1))",
        [=](Values v, Lane) { return odd_below(v, kLanes); }},
       {"subgroupBallotExclusiveBitCount(subgroupBallot(v & 1))", odd_below},
       {"subgroupBallotInclusiveBitCount(subgroupBallot(v & 1))",
        [=](Values v, Lane i) { return odd_below(v, i + 1); }},
       {"popcount(v)", [](Values v, Lane i) -> Word { return std::bitset<32>(v[i]).count(); }},
       {"subgroupBroadcast(v, 5)", [](Values v, Lane) { return v[5]; }},
       {"subgroupBroadcastFirst(v)", [](Values v, Lane) { return v[0]; }},
       {"subgroupShuffle(v, v)", [](Values v, Lane i) { return v[v[i] % kLanes]; }},
       {"subgroupShuffle(v % 3 == 0, 9)", [](Values v, Lane) -> Word { return v[9] % 3 == 0; }},
       {"subgroupShuffleXor(uint2(0, v), 6).y", [](Values v, Lane i) { return v[i ^ 6]; }},
       {"subgroupShuffleUp(v, 3)", [](Values v, Lane i) { return v[i < 3 ? i : i - 3]; }},
       {"subgroupShuffleDown(v, 3)", [](Values v, Lane i) { return v[i + 3 < kLanes ? i + 3 : i]; }}});
}

TEST_CASE("subgroups reduce and scan") {
  using Word = std::uint32_t;
  std::vector<LaneCase<Word>> words = ordered_folds<Word>(0, UINT32_MAX);
  add_folds(words, "Mul", Word{1}, std::multiplies<Word>());
  add_folds(words, "And", UINT32_MAX, std::bit_and<Word>());
  add_folds(words, "Or", Word{0}, std::bit_or<Word>());
  add_folds(words, "Xor", Word{0}, std::bit_xor<Word>());
  check_lanes(random_values<Word>(kSubgroupElements, 2), words);
  check_lanes(random_values(kSubgroupElements, 3, -999, 999), ordered_folds(INT32_MIN, INT32_MAX));
  check_lanes(random_whole_values(kSubgroupElements, 4, -999, 999),
              ordered_folds<float>(-INFINITY, INFINITY));
  check_lanes(random_whole_values<double>(kSubgroupElements, 5, -999'999'999, 999'999'999),
              ordered_folds<double>(-INFINITY, INFINITY));
}

TEST_CASE("a subgroup's float sum is a pairwise tree on every device") {
  const auto pairwise = [](const float* values, std::size_t /*lane*/) {
    std::vector<float> level(values, values + kLanes);
    for (std::size_t count = kLanes / 2; count > 0; count /= 2) {
      for (std::size_t i = 0; i < count; ++i) {
        level[i] = level[2 * i] + level[2 * i + 1];
      }
    }
    return level[0];
  };
  check_lanes<float>(random_values<float>(kSubgroupElements, 6), {{"subgroupAdd(v)", pairwise}});
}

TEST_CASE("a subgroup function that cannot be meant is refused") {
  const auto says = [](const std::string& error, const char* part) {
    CHECK_MESSAGE(error.find(part) != std::string::npos, error);
  };
  says(subgroup_error("if (v > 0) r = subgroupAdd(v);"), "may not reach this subgroupAdd");
  says(subgroup_error("if (subgroupAny(v > 0)) syncGroup();"), "may not reach this syncGroup");
  says(subgroup_error("r = subgroupAdd(v);", 48), "make the group's size a multiple of 32");
  says(subgroup_error("r = subgroupXor(v);"), "'subgroupXor' needs an integer, not 'float'");
  says(subgroup_error("r = subgroupShuffle(v);"), "takes 2 arguments, not 1");
  says(subgroup_error("r = subgroupAd(v);"), "subgroupAdd");
  CHECK(subgroup_error("if (instance().y > 0) r = subgroupAdd(v);").empty());
  CHECK_THROWS_WITH_AS((void)compile("kernel void k(float v<>, out float r<>) { r = subgroupAdd(v); }"),
                       doctest::Contains("needs a work group"), CompileError);
}
