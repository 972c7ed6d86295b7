#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <runnel/module.hpp>
#include <runnel/select.hpp>

#include "tests/kernels/algorithms/cases.hpp"

namespace runnel::test {
namespace {

struct Spark {
  float3 position;
  int age;
  float weight;
};

/// The flagged values and then the others, and how many are flagged.
std::pair<Words, Word> partitioned(const Words& values, const Words& flags) {
  std::pair<Words, Word> result;
  for (const bool wanted : {true, false}) {
    result.second = result.first.size();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if ((flags[i] != 0) == wanted) {
        result.first.push_back(values[i]);
      }
    }
  }
  return result;
}

void check_selection(const Device& device, std::size_t length, double share) {
  INFO("length ", length, ", share ", share);
  const Words values = random_values<Word>(length, length);
  const Words flags = random_flags(length, share);
  const auto [expected, count] = partitioned(values, flags);
  const Stream<Word> in = device.upload(values);
  const Stream<Word> keep = device.upload(flags);
  CHECK(holds(compact(in, keep), Words(expected.begin(), expected.begin() + count)));
  const Partition<Stream<Word>> parts = partition(in, keep);
  CHECK(holds(parts.elements, expected));
  CHECK(holds(parts.count, {count}));
}

void check_runs(const Device& device, const Words& keys) {
  const std::vector<uint2> maps = random_maps(keys.size());
  Words firsts;
  std::vector<uint2> composed;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (i == 0 || keys[i] != keys[i - 1]) {
      firsts.push_back(keys[i]);
      composed.push_back({1, 0});
    }
    composed.back() = compose(composed.back(), maps[i]);
  }
  const Stream<Word> stream = device.upload(keys);
  CHECK(holds(unique(stream), firsts));
  const auto groups = reduce_by_key(stream, device.upload(maps), compose_kernel());
  CHECK(holds(groups.keys, firsts));
  CHECK(holds(groups.values, composed));
}

}  // namespace

TEST_CASE("compact and partition agree with a plain loop") {
  for_each_form([](const Device& device) {
    // A mask holds 32 elements, and the counts are scanned in blocks of 8, 32, 64 or 512 masks.
    const std::vector<std::size_t> boundaries =
        is_thorough() ? std::vector<std::size_t>{32, 256, 1024, 2048, 16384} : std::vector<std::size_t>{2048};
    for (const std::size_t length : lengths_for(device, boundaries, {0, 1, 100'003})) {
      check_selection(device, length, 0.4);
    }
    for (const double share : {0.0, 0.005, 1.0}) {
      check_selection(device, 2047, share);
    }
  });
}

TEST_CASE("compact_into leaves its count on the device, and the rest of a view as it was") {
  const Module module = compile(R"(
    typedef struct Spark { float3 position; int age; float weight; } Spark;
    kernel bool is_young(Spark spark) { return spark.age < 5; }
  )");
  for_each_backend([&](const Device& device) {
    std::vector<Spark> sparks;
    for (const int age : {9, 1, 7, 2, 3, 8}) {
      sparks.push_back({{0.5F, 1, static_cast<float>(age)}, age, 2});
    }
    const Stream<Spark> view = as_view(device, sparks, {2, 3});
    CHECK(holds(compact_into(view, module["is_young"], view), {3}));
    CHECK(holds(view, {sparks[1], sparks[3], sparks[4], sparks[3], sparks[4], sparks[5]}));
  });
}

TEST_CASE("unique and reduce_by_key agree with a plain loop") {
  for_each_backend([](const Device& device) {
    for (const std::size_t length : lengths_for(device, {32}, {0, 1, 2111})) {
      CAPTURE(length);
      Words keys = random_values<Word>(length, 5, 0xfffffffd, 0xffffffff);
      check_runs(device, keys);
      std::sort(keys.begin(), keys.end());
      check_runs(device, keys);
      check_runs(device, Words(length, 0));
      check_runs(device, random_values<Word>(length, 6));
    }
  });
}

TEST_CASE("reduce_by_key takes runs of any length, with each built-in operator") {
  std::vector<int> keys;
  std::vector<float> values;
  std::vector<int> run_keys;
  std::map<Operator::Builtin, std::vector<float>> expected;
  for (const int length : {1, 32767, 1, 3, 70000, 28300, 2, 5000}) {
    const std::vector<int> run = random_values<int>(length, keys.size(), -100, 100);
    keys.insert(keys.end(), length, run_keys.emplace_back(run_keys.size() % 3 - 1));
    values.insert(values.end(), run.begin(), run.end());
    expected[Operator::kSum].push_back(std::reduce(run.begin(), run.end()));
    expected[Operator::kMin].push_back(std::ranges::min(run));
    expected[Operator::kMax].push_back(std::ranges::max(run));
  }
  for_each_large_device([&](const Device& device) {
    for (const auto& totals : expected) {
      const auto groups = reduce_by_key(device.upload(keys), device.upload(values), totals.first);
      CHECK(groups.keys.to_vector() == run_keys);
      CHECK(groups.values.to_vector() == totals.second);
    }
  });
}

TEST_CASE("runs join NaNs and zeros, or follow the user's kernel") {
  const Module module = compile("kernel bool same_ten(int a, int b) { return a / 10 == b / 10; }");
  on_one_backend([&](const Device& device) {
    CHECK(holds(unique(device.upload(std::vector<float>{-0.0F, 0, kNan, kNan, 1})), {-0.0F, kNan, 1}));

    const Stream<int> keys = device.upload(std::vector{11, 15, 20, 31, 32, 39}, {2, 3});
    const Stream<int> values = device.upload(std::vector{1, 2, 4, 8, 16, 32}, {2, 3});
    CHECK(holds(reduce_by_key_into(keys, values, keys, values, Operator::kSum, module["same_ten"]), {3}));
    CHECK(holds(keys, {11, 20, 31, 31, 32, 39}));
    CHECK(holds(values, {3, 4, 56, 8, 16, 32}));

    const Stream<std::uint8_t> bytes = device.upload(std::vector<std::uint8_t>{5, 5, 0, 255, 255});
    CHECK(holds(unique_into(bytes, bytes), {3}));
    CHECK(holds(bytes, {5, 0, 255, 255, 255}));
  });
}

TEST_CASE("a selection names a bad argument, and writes nothing") {
  on_one_backend([](const Device& device) {
    const Stream<Word> values = device.upload(Words{1, 2, 3});
    const Stream<Word> out = device.upload(Words{7, 7, 7});
    CHECK_THROWS_WITH_AS(compact_into(values, values, out.view({0}, {2})),
                         "compact: the output has room for 2 elements, but all 3 may be kept", ShapeError);
    CHECK_THROWS_AS(compact_into(values, device.stream<Word>({6}), out), ShapeError);
    CHECK_THROWS_AS(compact_into(values, device.stream<float2>({3}), out), ArgumentError);
    CHECK_THROWS_AS(partition_into(values, values, device.stream<Word>({4})), ShapeError);
    CHECK_THROWS_AS(reduce_by_key_into(values, values, out, device.stream<float2>({3})), ArgumentError);
    CHECK_THROWS_AS(reduce_by_key_into(values, values, out, out), ArgumentError);
    CHECK_THROWS_AS((void)unique(device.stream<Spark>({3})), ArgumentError);
    CHECK(holds(out, {7, 7, 7}));
  });
}

TEST_CASE("selections of more than 2^24 elements are exact" * doctest::skip(!is_thorough())) {
  for_each_large_device([](const Device& device) {
    check_selection(device, kHugeLength, 0.4);
    check_runs(device, random_flags(kHugeLength, 0.1));
  });
}

}  // namespace runnel::test
