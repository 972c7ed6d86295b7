#include <doctest/doctest.h>

#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"

using namespace runnel;
using namespace runnel::test;

TEST_CASE("a launch that promises to overwrite still reads old values, and spares what lies outside a view") {
  const Kernel reverse = compile(R"(
    kernel void reverse(int from[], out int to[]) { to[extentof(to).x - 1 - instance().x] = from[instance().x]; }
  )")["reverse"]
                             .with({.overwrites = true});
  for (const Device& device : test_devices()) {
    if (!runs_scatters(device)) {
      continue;
    }
    INFO(label(device));
    const Stream<int> numbers = device.upload(std::vector{1, 2, 3, 4, 5});
    reverse(numbers, numbers);
    CHECK(numbers.to_vector() == std::vector{5, 4, 3, 2, 1});
    reverse(device.upload(std::vector{8, 9}), numbers.view({1}, {3}));
    CHECK(numbers.to_vector() == std::vector{5, 9, 8, 2, 1});
  }
}
