#include <doctest/doctest.h>

#include <cmath>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"

using namespace runnel;

TEST_CASE("elements that leave a loop early keep their values while their neighbours go on") {
  const Module module = compile(R"(
    kernel void halve_last(int start<>, out int2 r<>) {
      int rest = start, steps = 0;
      do { rest /= 2; steps++; } while (rest > 1);
      r = int2(steps, rest);
    }
    kernel void halve_until(int start<>, out int4 r<>) {
      int rest = start, steps = 0, before;
      while (true) { before = rest; rest /= 2; steps++; if (rest <= 1) break; }
      r = int4(steps, rest, before, start);
    }
  )");
  std::vector<int> starts;
  std::vector<int2> pairs;
  std::vector<int4> quads;
  for (int i = 0; i < 64; ++i) {
    const int start = (1 << (i * 7 % 29)) + i;
    int steps = 1;
    while (start >> steps > 1) {
      ++steps;
    }
    starts.push_back(start);
    pairs.push_back({steps, start >> steps});
    quads.push_back({steps, start >> steps, start >> (steps - 1), start});
  }
  test::for_each_setup(1, [&](const Device& device, test::Random& /*random*/) {
    const Stream<int> input = device.upload(starts);
    const Stream<int2> two = device.stream<int2>(input.shape());
    const Stream<int4> four = device.stream<int4>(input.shape());
    module["halve_last"](input, two);
    module["halve_until"](input, four);
    CHECK((two.to_vector() == pairs));
    CHECK((four.to_vector() == quads));
  });
}

TEST_CASE("a counter that an element never steps keeps the sign of its zero") {
  const Kernel count =
      compile("kernel void count(float n<>, out float r<>) { r = n; while (r < 0) r += 1; }")["count"];
  for (const Device& device : test::test_devices()) {
    const Stream<float> stream = device.upload(std::vector<float>{-0.0F, -2.5F, 0.0F, -3});
    count(stream, stream);
    const std::vector<float> counted = stream.to_vector();
    CHECK((counted == std::vector<float>{0, 0.5F, 0, 0}));
    CHECK(std::signbit(counted[0]));
    CHECK_FALSE(std::signbit(counted[2]));
  }
}

TEST_CASE("a gather in a loop's test gives the same after the loop") {
  const Kernel count = compile(R"(
    kernel void count(int limits[], out int2 r<>) {
      int at = 2 * instance().x, steps = 0;
      while (steps < limits[at]) steps += 2;
      r = int2(steps, limits[at]);
    })")["count"];
  for (const test::Setup& setup : test::arithmetic_setups()) {
    INFO(setup.name);
    const Stream<int2> r = setup.device.stream<int2>({4});
    count(setup.device.upload(std::vector{1, 0, 7, 0, 3, 0, 10, 0}), r);
    CHECK(r.to_vector() == std::vector<int2>{{2, 1}, {8, 7}, {4, 3}, {10, 10}});
  }
}
