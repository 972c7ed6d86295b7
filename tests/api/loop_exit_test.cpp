#include <doctest/doctest.h>

#include <runnel/runnel.hpp>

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
