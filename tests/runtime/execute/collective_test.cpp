#include <bit>
#include <cmath>
#include <span>

#include "tests/support/recorded.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

const Kernel& collective_kernel(std::string_view name) {
  static const Module module = compile(R"(
    reduce void sum(float x<>, reduce float total<>) { total += x; }

    kernel void mark(uint x<>, out uint r<>) { r = x + 7; }
    kernel void place(uint x<>, out uint s[]) { s[x] = 7; }

    kernel void count_up(float n<>, vout[100] float v<>) {
      for (int i = 0; i < n; i++) { v = 100 * n + i; push(v); }
    }
  )");
  return module[name];
}

/// Splits at the largest power of two below the length.
float pairwise_sum(std::span<const float> values) {
  if (values.size() == 1) {
    return values[0];
  }
  const std::size_t split = std::bit_floor(values.size() - 1);
  return pairwise_sum(values.first(split)) + pairwise_sum(values.subspan(split));
}

}  // namespace

TEST_CASE("a sum has the bits of a pairwise one at every fan-in") {
  for (const bool fusion : {false, true}) {
    const Device device = interpreter_device(fusion);
    for (const std::size_t length : {1, 2, 3, 17, 255, 1000, 16384, 20001}) {
      const Floats values = random_values<float>(length, length);
      const Stream<float> stream = device.upload(values);
      for (const std::int32_t fan_in : {0, 2, 4, 7, 32, 64}) {
        force_schedule(device, {.fan_in = fan_in});
        float total = 0;
        collective_kernel("sum")(stream, total);
        CHECK_MESSAGE(total == pairwise_sum(values), length, " values, fan-in ", fan_in);
      }
    }
  }
}

TEST_CASE("each block of a reduction into a stream is summed pairwise") {
  constexpr std::size_t kBlock = 37;
  const Floats values = random_values<float>(6 * kBlock, 1);
  Floats expected;
  for (std::size_t block = 0; block < 6; ++block) {
    expected.push_back(pairwise_sum(std::span(values).subspan(block * kBlock, kBlock)));
  }
  for (const Device& device : test_devices()) {
    const Stream<float> totals = device.stream<float>({2, 3});
    collective_kernel("sum")(device.upload(values, {2, 3 * kBlock}), totals);
    CHECK_MESSAGE(totals.to_vector() == expected, label(device));
  }
}

TEST_CASE("a mask or written flags that a call could not follow are refused") {
  const Device device = interpreter_device();
  const Stream<float> values = device.upload(ramp(4));
  const Stream<float> totals = device.stream<float>({4});
  const Stream<std::uint32_t> flags = device.stream<std::uint32_t>({4});
  CHECK_THROWS_WITH_AS(collective_kernel("sum").with({.mask = flags})(values, totals),
                       doctest::Contains("mask"), ArgumentError);
  CHECK_THROWS_AS(collective_kernel("sum").with({.written = flags})(values, totals), ArgumentError);
  CHECK_THROWS_AS(collective_kernel("sum").with({.brook_rules = true, .mask = flags})(values, totals),
                  ArgumentError);
  const Stream<std::uint32_t> other = device.stream<std::uint32_t>({4});
  CHECK_THROWS_WITH_AS(collective_kernel("place").with({.mask = flags})(other, other),
                       doctest::Contains("mask"), ArgumentError);
  CHECK_THROWS_WITH_AS(collective_kernel("mark").with({.written = flags})(other, flags),
                       doctest::Contains("written flags"), ArgumentError);
}

TEST_CASE("a vout keeps every push of a loop") {
  for (const Device& device : test_devices()) {
    Stream<float> pushed = device.stream<float>({1});
    collective_kernel("count_up")(device.upload(Floats{2, 0, 3, 1}), pushed);
    INFO(label(device));
    CHECK(pushed.to_vector() == Floats{200, 201, 300, 301, 302, 100});
  }
}

TEST_CASE("a vout gives a null handle elements of its own type, or refuses it") {
  const Stream<float> counts = interpreter_device().upload(Floats{2});
  Stream<int> whole;
  CHECK_THROWS_WITH_AS(collective_kernel("count_up")(counts, whole),
                       doctest::Contains("the handle is for int"), ArgumentError);
  Stream<half> halves;
  collective_kernel("count_up")(counts, halves);
  CHECK(halves.to_vector() == std::vector{half::from_float(200), half::from_float(201)});
}

TEST_CASE("launch options add up") {
  const Device device = interpreter_device();
  const Stream<std::uint32_t> mask = device.upload(std::vector{0U, 1U, 0U, 0U});
  const Stream<std::uint32_t> r = device.stream<std::uint32_t>({4});
  collective_kernel("mark").over({0}, {3}).with({.mask = mask})(mask, r);
  CHECK(r.to_vector() == std::vector{7U, 0U, 7U, 0U});
}

TEST_CASE("a list of arguments keeps the temporaries that it was made from") {
  const Device device = interpreter_device();
  const Stream<std::uint32_t> r = device.stream<std::uint32_t>({3});
  std::vector<Argument> arguments;
  arguments.push_back(Argument::of(device.upload(std::vector{1U, 2U})));
  arguments.push_back(Argument::of(r.view({1}, {3})));
  collective_kernel("mark").call(arguments);
  CHECK(r.to_vector() == std::vector{0U, 8U, 9U});
}

TEST_CASE("a region must not split the groups that a barrier's condition tells apart") {
  const Module module = compile(R"(
    Attribute[GroupSize(8)] kernel void by_quotient(out int r<>) {
      if (instance().x / 8 == 0) syncGroup();
      r = 1;
    }
    Attribute[GroupSize(8)] kernel void by_start(out int r<>) {
      if (instance().x - instanceInGroup().x < 8) syncGroup();
      r += 2;
    })");
  const Stream<int> r = interpreter_device().stream<int>({24});
  CHECK_THROWS_WITH_AS(module["by_quotient"].over({4}, {20})(r), doctest::Contains("starts at 4"),
                       ShapeError);
  module["by_quotient"].over({8}, {24})(r);
  module["by_start"].over({4}, {20})(r);
  const std::vector<int> found = r.to_vector();
  CHECK(std::vector{found[3], found[4], found[8], found[20]} == std::vector{0, 2, 3, 1});
}
