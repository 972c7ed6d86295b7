#include <bit>
#include <cmath>
#include <span>

#include "tests/launch/recorded.hpp"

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
