// The language and the streams.

#include <algorithm>
#include <bit>
#include <numeric>

#include "tools/runnel/selftest/checks.hpp"

namespace runnel::tool {
namespace conformance {
namespace {

using Word = std::uint32_t;
using Needs = Check::Needs;

constexpr int kRows = 211;
constexpr int kColumns = 307;

const Module& kernels() {
  static const Module module = compile(R"(
    typedef struct { float weight; int counts[6]; uchar flag; } Record;
    kernel void build(int a<>, out Record record<>) {
      record.weight = a;
      for (int i = 0; i < 6; i++) record.counts[i] = a + i;
      record.flag = a & 1;
    }
    kernel void total(Record record<>, out int r<>) { r = record.weight + record.counts[5] + record.flag; }
    kernel void around(int g[][], out int r<>) {
      int2 p = instance().xy;
      r = g[p.y][p.x - 1] + 2 * g[p.y][p.x + 1] + 3 * g[p.y - 1][p.x] + 4 * g[p.y + 1][p.x];
    }
    kernel void next(int a<>, out int r<>) { r = a + 1; }
    reduce void then(uint2 f<>, reduce uint2 g<>) { g = uint2(g.x * f.x, g.y * f.x + f.y); }
    kernel void keep_large(float v<>, vout[1] float r<>) { r = v; if (v > 0.75) push(r); }
    kernel void count_in(int bin<>, out int counts[]) { atomicAdd(counts[bin], 1); }
    Attribute[GroupSize(64, 1, 1)]
    kernel void mirror(int a<>, out int r<>) {
      shared int values[64];
      values[instanceInGroup().x] = subgroupInclusiveAdd(a);
      syncGroup();
      r = values[63 - instanceInGroup().x];
    }
  )");
  return module;
}

std::vector<int> small_integers(std::size_t count = kCheckedCount, int skipped = 0) {
  return sample_values<int>(count, -1000, 1000, skipped);
}

void check_transfers(const Device& device) {
  // As floats, these include NaNs with payloads and denormals.
  const std::vector<Word> bits = sample_values<Word>(kCheckedCount, 0, UINT32_MAX);
  const Stream<float> floats = device.stream<float>({bits.size()});
  const Stream<float> copy = device.stream<float>({bits.size()});
  floats.upload_bytes(bits.data());
  copy.copy_from(floats);
  std::vector<Word> back(bits.size());
  copy.download_bytes_async(back.data()).wait();
  expect_equal(back, bits);
}

void check_integers(const Device& device) {
  expect_map<int>(device, "r = a / b * 7 + a % b + (a >> (b & 7));", small_integers(),
                  small_integers(kCheckedCount, 1),
                  [](int a, int b) { return (b == 0 ? a : a / b * 7 + a % b) + (a >> (b & 7)); });
  expect_map<Word>(
      device, "r = mulhi(a, b) ^ a * b ^ popcount(a);", sample_values<Word>(kCheckedCount, 0, UINT32_MAX),
      sample_values<Word>(kCheckedCount, 0, UINT32_MAX, 1), [](Word a, Word b) {
        return static_cast<Word>(std::uint64_t{a} * b >> 32) ^ a * b ^ static_cast<Word>(std::popcount(a));
      });
}

void check_narrow_numbers(const Device& device) {
  const auto a = sample_values<std::int16_t>(kCheckedCount, -30'000, 30'000);
  expect_map<std::uint8_t>(device, "r = a * 3 + b;", a, a,
                           [](int x, int y) { return static_cast<std::uint8_t>(x * 3 + y); });
}

void check_loops(const Device& device) {
  const std::vector<int> a = sample_values<int>(kCheckedCount, 1, 5000);
  expect_map<int>(
      device, "r = 0; for (int n = a; n != 1; r++) { if (r == 150) break; n = n & 1 ? 3 * n + 1 : n >> 1; }",
      a, a, [](int n, int /*unused*/) {
        int steps = 0;
        for (; n != 1 && steps < 150; ++steps) {
          n = n % 2 != 0 ? 3 * n + 1 : n / 2;
        }
        return steps;
      });
}

void check_local_arrays(const Device& device) {
  expect_map<int>(device, "int t[8]; t[a & 7] = a; t[b & 7] += b; r = t[(a + 1) & 7] + t[a & 7];",
                  small_integers(), small_integers(kCheckedCount, 1),
                  [](int a, int b) { return a + (((b - a) & 7) <= 1 ? b : 0); });
}

void check_structs(const Device& device) {
  const std::vector<int> a = small_integers();
  const Kernel build = kernels()["build"];
  const AnyStream records = device.stream(build.signature().parameters[1].type, {a.size()});
  const Stream<int> r = device.stream<int>({a.size()});
  build(device.upload(a), records);
  device.flush();  // So that the records are stored.
  kernels()["total"](records, r);
  expect_values(r.to_vector(), a.size(), [&](std::size_t i) { return 2 * a[i] + 5 + (a[i] & 1); });
}

void check_gathers(const Device& device) {
  const std::vector<int> grid = small_integers(kRows * kColumns);
  const Stream<int> r = device.stream<int>({kRows, kColumns});
  kernels()["around"](device.upload(grid, r.shape()), r);
  expect_values(r.to_vector(), grid.size(), [&](int i) {
    const auto at = [&](int down, int across) {
      return grid[std::clamp(i / kColumns + down, 0, kRows - 1) * kColumns +
                  std::clamp(i % kColumns + across, 0, kColumns - 1)];
    };
    return at(0, -1) + 2 * at(0, 1) + 3 * at(-1, 0) + 4 * at(1, 0);
  });
}

void check_views(const Device& device) {
  const std::vector<int> old = small_integers(kRows * kColumns);
  const Stream<int> grid = device.upload(old, {kRows, kColumns});
  kernels()["next"](grid.view({0, 0}, {100, 200}), grid.view({2, 3}, {102, 203}));
  expect_values(grid.to_vector(), old.size(), [&](int i) {
    const bool inside = i / kColumns >= 2 && i / kColumns < 102 && i % kColumns >= 3 && i % kColumns < 203;
    return inside ? old[i - 2 * kColumns - 3] + 1 : old[i];
  });
}

void check_long_chains(const Device& device) {
  constexpr int kSteps = 300;
  const std::vector<int> a = small_integers();
  const Stream<int> x = device.upload(a);
  for (int step = 0; step < kSteps; ++step) {
    kernels()["next"](x, x);
  }
  expect_values(x.to_vector(), a.size(), [&](std::size_t i) { return a[i] + kSteps; });
}

void check_reduction_order(const Device& device) {
  std::vector<uint2> maps;
  uint2 expected{1, 0};
  for (const Word word : sample_values<Word>(kCheckedCount, 0, UINT32_MAX)) {
    const uint2 map = maps.emplace_back(uint2{word | 1, word >> 3});
    expected = {expected.x * map.x, expected.y * map.x + map.y};
  }
  uint2 found{};
  kernels()["then"](device.upload(maps), found);
  expect_equal(std::vector{found.x, found.y}, std::vector{expected.x, expected.y});
}

void check_pushes(const Device& device) {
  std::vector<float> values = sample_values<float>(kCheckedCount, 0, 1);
  Stream<float> kept = device.stream<float>({1});
  kernels()["keep_large"](device.upload(values), kept);
  std::erase_if(values, [](float value) { return value <= 0.75F; });
  expect_equal(kept.to_vector(), values);
}

void check_atomics(const Device& device) {
  const std::vector<int> bins = sample_values<int>(kCheckedCount, 0, 50);
  const Stream<int> counts = device.stream<int>({50});
  kernels()["count_in"].over({0}, {bins.size()})(device.upload(bins), counts);
  expect_values(counts.to_vector(), 50, [&](int bin) { return std::ranges::count(bins, bin); });
}

void check_groups(const Device& device) {
  const std::vector<int> a = small_integers(64 * 1000);
  const Stream<int> r = device.stream<int>({a.size()});
  kernels()["mirror"](device.upload(a), r);
  expect_values(r.to_vector(), a.size(), [&](std::size_t i) {
    const std::size_t source = i ^ 63;
    return std::accumulate(&a[source / 32 * 32], &a[source] + 1, 0);
  });
}

}  // namespace
}  // namespace conformance

std::vector<Check> conformance_checks() {
  using namespace conformance;
  return {{"transfers keep every bit", check_transfers},
          {"integer arithmetic", check_integers},
          {"narrow numbers", check_narrow_numbers},
          {"loops of differing lengths", check_loops},
          {"local arrays", check_local_arrays},
          {"structs", check_structs},
          {"gathers and their edges", check_gathers},
          {"overlapping views", check_views},
          {"a long chain of calls", check_long_chains},
          {"the order of a reduction", check_reduction_order},
          {"vout", check_pushes},
          {"atomics", check_atomics, Needs::kScatter},
          {"work groups and subgroups", check_groups, Needs::kGroups}};
}

}  // namespace runnel::tool
