#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

const Module& accumulating() {
  static const Module module = compile(R"(
    kernel void measure(float a<>, float b<>, reduce(+) float product<>, reduce(max) float top<>) {
      product = a * b;
      top = abs(a);
    }
    kernel void precisely(float a<>, float b<>, reduce(+) double product<>, reduce(min) float low<>) {
      product = (double)a * b;
      low = a;
    }
    kernel void step(float k, int x<>, out int y<>, reduce(+) int total<>, reduce(max) int last<>) {
      y = k * x;
      total = y;
      if (x > 0) last = instance().x;
    }
    kernel void positives(int x<>, out int y<>, reduce(min) int low<>, reduce(*) int product<>) {
      low = product = y = x;
      if (x <= 0) discard;
    }
    kernel void roughness([wrap] int g[][], int gain, reduce(+) int total<>) {
      total = gain * abs(g[instance().xy + int2(1, 0)] - g[instance().xy]);
    }
    kernel void places(reduce(+) int total<>) { total = instance().x + extentof(total).x; }
    kernel uint2 compose(uint2 f, uint2 g) { return uint2(g.x * f.x, g.x * f.y + g.y); }
    reduce void keep_first(int v<>, reduce int first<>) {}
    kernel void chain(uint2 f<>, reduce(compose) uint2 whole<>, reduce(keep_first) int first<>) {
      whole = f;
      first = f.y;
    })");
  return module;
}

/// Neighbours in pairs, level by level.
float sum_in_pairs(std::vector<float> values) {
  for (std::size_t gap = 1; gap < values.size(); gap *= 2) {
    for (std::size_t i = 0; i + gap < values.size(); i += 2 * gap) {
      values[i] += values[i + gap];
    }
  }
  return values[0];
}

TEST_CASE("accumulators sum in pairs, along x and then y, with the bits of a plain reduction" * kOldestGl) {
  for (const Device& device : test_devices()) {
    Random random(5);
    for (const Shape& shape : {Shape{1, 1}, Shape{1, 1009}, Shape{37, 19}, Shape{3, 20'000}}) {
      CAPTURE(label(device));
      CAPTURE(to_string(shape));
      const auto a = random_values<float>(shape[0] * shape[1], random.bits());
      const auto b = random_values<float>(shape[1], random.bits());
      std::vector<float> rows;
      for (auto row = a.begin(); row != a.end(); row += shape[1]) {
        std::vector<float> products(b.size());
        std::transform(b.begin(), b.end(), row, products.begin(), std::multiplies());
        rows.push_back(sum_in_pairs(products));
      }
      float product = 0;
      float top = 0;
      accumulating()["measure"](device.upload(a, shape), device.upload(b), product, top);
      CHECK(product == sum_in_pairs(rows));
      CHECK(top == std::max(std::ranges::max(a), -std::ranges::min(a)));
    }
  }
}

TEST_CASE("an accumulator may be wider than the inputs") {
  for (const Device& device : test_devices_for<double>()) {
    const auto x = device.upload(std::vector{16'777'215.0F, 3.0F, -1.0F});
    double product = 0;
    float low = 0;
    accumulating()["precisely"](x, x, product, low);
    CHECK(product == 16'777'215.0 * 16'777'215.0 + 10);
    CHECK(low == -1);
  }
}

TEST_CASE("each accumulator reduces the axes that its own result leaves out, beside an output" * kOldestGl) {
  const Shape kResults[] = {{1}, {6}, {6, 1}, {1, 10}, {3, 2}, {6, 10}};
  for (const Device& device : test_devices()) {
    Random random(2);
    for (const Shape& summed : kResults) {
      const Shape searched = random.pick(kResults);
      CAPTURE(label(device));
      CAPTURE(to_string(summed) + " and " + to_string(searched));
      const auto block_of = [](const Shape& result, int i) {
        const std::int64_t columns = result.rank() == 2 ? result[1] : 1;
        return i / 10 / (6 / result[0]) * columns + i % 10 / (10 / columns);
      };
      const auto total = device.stream<int>(summed);
      const auto last = device.stream<int>(searched);
      std::vector<int> values = random_values(60, random.bits(), -9, 4);
      std::vector<int> totals(total.size());
      std::vector<int> lasts(last.size(), std::numeric_limits<int>::min());
      const auto x = device.upload(values, {6, 10});
      for (int i = 0; i < 60; ++i) {
        totals[block_of(summed, i)] += values[i] *= 3;
        int& found = lasts[block_of(searched, i)];
        found = values[i] > 0 ? std::max(found, i % 10) : found;
      }
      accumulating()["step"](3, x, x, total, last);
      CHECK(x.to_vector() == values);
      CHECK(total.to_vector() == totals);
      CHECK(last.to_vector() == lasts);
    }
  }
}

TEST_CASE("each operator works on any type, and has its identity where nothing is assigned" * kOldestGl) {
  struct Tally {
    float2 at;
    std::int64_t count = 0;
  };
  const Kernel all = compile(R"(
    struct Tally { float2 at; long count; };
    kernel void all(int x<>, reduce(+) Tally tally<>, reduce(*) uchar product<>, reduce(min) short2 low<>,
                    reduce(max) long high<>, reduce(&) ushort both<>, reduce(|) bool any<>,
                    reduce(^) ulong odd<>, reduce(min) float least<>, reduce(max) half most<>) {
      if (x < 0) return;
      tally.at = float2(x, 1);
      tally.count += x * 10000000000;
      product = both = x;
      low = int2(x, -x);
      high = -x * 10000000000;
      any = x == 23;
      odd = (ulong)x << 30;
      least = most = x;
    })")["all"];
  for (const Device& device : test_devices()) {
    CAPTURE(label(device));
    Tally tally;
    std::uint8_t product = 0;
    short2 low;
    std::int64_t high = 0;
    std::uint16_t both = 0;
    bool any = false;
    std::uint64_t odd = 0;
    float least = 0;
    half most;
    all(device.upload(std::vector{7, -1, 23, 5, -2}), tally, product, low, high, both, any, odd, least, most);
    CHECK((tally.at == float2{35, 3} && tally.count == 350'000'000'000));
    CHECK((product == 7 * 23 * 5 % 256 && low == short2{5, -23} && high == -50'000'000'000));
    CHECK(
        (both == 5 && any && odd == std::uint64_t{7 ^ 23 ^ 5} << 30 && least == 5 && most.to_float() == 23));
    for (const std::vector<int>& nothing : {std::vector{-1, -1, -1}, std::vector<int>{}}) {
      all(device.upload(nothing), tally, product, low, high, both, any, odd, least, most);
      CHECK((tally.at == float2{} && tally.count == 0 && product == 1 && low == short2{32'767, 32'767}));
      CHECK((high == INT64_MIN && both == 65'535 && !any && odd == 0));
      CHECK((least == INFINITY && most.to_float() == -INFINITY));
    }
  }
}

TEST_CASE("a kernel that combines need not commute, and survives saving" * kOldestGl) {
  const Kernel chain = module_from_bytes(accumulating().to_bytes())["chain"];
  for (const Device& device : test_devices()) {
    Random random(3);
    std::vector<uint2> maps(777);
    uint2 expected{1, 0};
    for (uint2& map : maps) {
      map = {static_cast<std::uint32_t>(random.bits()) | 1, random.between(0U, 999U)};
      expected = {map.x * expected.x, map.x * expected.y + map.y};
    }
    uint2 whole;
    int first = -1;
    chain(device.upload(maps, {7, 111}), whole, first);
    CHECK(whole == expected);
    CHECK(first == maps[0].y);
  }
}

TEST_CASE("an element that discards, is masked or lies outside the region has no share" * kOldestGl) {
  for (const Device& device : test_devices()) {
    CAPTURE(label(device));
    const auto x = device.upload(std::vector{2, -1, 7, 0, 5, 3});
    const auto y = device.upload(std::vector(6, 9));
    const auto results_of = [&](const Kernel& kernel) {
      int2 found;
      kernel(x, y, found.x, found.y);
      return found;
    };
    const Kernel& positives = accumulating()["positives"];
    CHECK(results_of(positives) == int2{2, 210});
    CHECK(y.to_vector() == std::vector{2, 9, 7, 9, 5, 3});
    CHECK(results_of(positives.over({1}, {5})) == int2{5, 35});
    const auto mask = device.upload(std::vector<std::uint32_t>{1, 0, 0, 0, 1, 0});
    CHECK(results_of(positives.with({.mask = mask})) == int2{3, 21});
  }
}

TEST_CASE("with no stream, accumulators run over the gather arrays or over a region" * kOldestGl) {
  for (const Device& device : test_devices()) {
    const auto grid = device.upload(std::vector{1, 4, 2, 0, 0, 7}, {2, 3});
    const auto results = device.upload(std::vector{-1, -1, -1, -1});
    accumulating()["roughness"](grid, device.upload(std::vector{10}), results.view({1}, {3}));
    accumulating()["places"].over({2}, {5})(results.view({3}, {4}));
    CHECK(results.to_vector() == std::vector{-1, 60, 140, 2 + 3 + 4 + 3 * 5});
  }
}

TEST_CASE("accumulators stand beside scatters and work groups") {
  const Module module = compile(R"(
    kernel void deposit(int cell<>, out int grid[], reduce(+) int count<>) { grid[cell] += 2; count = 1; }
    Attribute[GroupSize(2, 2)] kernel void tiles(int x<>, reduce(+) int total<>) {
      total = x * instanceInGroup().y;
    })");
  for (const Device& device : test_devices()) {
    if (device.backend() != Backend::kFragment) {
      const auto cells = device.upload(std::vector{0, 1, 1, 1, 2, 2, 0, 1}, {2, 4});
      const auto grid = device.upload(std::vector{0, 0, 0});
      int2 found;
      module["deposit"](cells, grid, found.x);
      module["tiles"](cells, found.y);
      CHECK(grid.to_vector() == std::vector{4, 8, 4});
      CHECK(found == int2{8, 5});
    }
  }
}

TEST_CASE("a wrong result for an accumulator is refused before anything is written") {
  const Device device = interpreter_device();
  const auto x = device.upload(std::vector(6, 1), {2, 3});
  const auto y = device.upload(std::vector(6, 7), {2, 3});
  const Kernel& step = accumulating()["step"];
  int number = 0;
  float real = 0;
  check_mentions(failure_of<ShapeError>([&] { step(2, x, y, number, device.stream<int>({3})); }),
                 "argument 5 ('last'): its shape {3} does not say which axes of {2, 3} to reduce");
  check_mentions(failure_of<ShapeError>([&] {
                   step(2, x, y, device.stream<int>({1, 2}), number);
                 }),
                 "which axes");
  check_mentions(failure_of<ArgumentError>([&] { step(2, x, y, real, number); }),
                 "but the variable is float");
  check_mentions(failure_of<ArgumentError>([&] { step(2, x, y, 1, number); }),
                 "one variable that is not const");
  check_mentions(failure_of<ArgumentError>([&] { step(2, x, y, number, number); }), "written as 'last' too");
  check_mentions(failure_of<ArgumentError>([&] {
                   step(2, x, y, y.view({0, 0}, {1, 1}), number);
                 }),
                 "written as 'y' too");
  CHECK(y.to_vector() == std::vector(6, 7));

  uint2 whole;
  const Kernel& chain = accumulating()["chain"];
  check_mentions(failure_of<ShapeError>([&] { chain(device.stream<uint2>({0}), whole, number); }),
                 "the launch is empty, and 'compose' has no known identity");
  check_mentions(
      failure_of<ArgumentError>([&] { chain.over({1}, {2})(device.stream<uint2>({2}), whole, number); }),
      "that a region or a mask leaves out");
  check_mentions(failure_of<ShapeError>([&] { accumulating()["places"](device.stream<int>({1})); }),
                 "launch it with over(begin, end)");
  CHECK(to_string(chain.signature()) ==
        "kernel void chain(uint2 f<>, reduce(compose) uint2 whole<>, reduce(keep_first) int first<>)");
}

}  // namespace
}  // namespace runnel::test
