// Gathers in which neighbouring elements share their fetches, at every alignment and past both edges.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"

using namespace runnel;

TEST_CASE("a gather at the element's own x plus a run-time offset reads the clamped element") {
  const Module module = compile(R"(
    kernel void by_int(int offset, float g[][], out float r<>) {
      r = g[instance().y][instance().x + offset];
    }
    kernel void by_float(float offset, float g[][], out float r<>) {
      float2 p = indexof(r).xy;
      r = g[float2(p.x - floor(offset) + 1.0f, p.y)];
    }
    kernel void strided(float g[][], out float r<>) { r = g[instance().y][instance().x * 4 + 3]; }
  )");
  constexpr int kRows = 3;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const Device& device : test::test_devices()) {
    for (const int width : {16, 18, 67}) {
      CAPTURE(test::label(device));
      CAPTURE(width);
      std::vector<float> values(kRows * width);
      std::iota(values.begin(), values.end(), 1.0F);
      const Stream<float> table = device.upload(values, {kRows, width});
      const Stream<float> result = device.stream<float>({kRows, 16});
      const auto check_reads = [&](auto index_at) {
        std::vector<float> expected;
        for (int i = 0; i < kRows * 16; ++i) {
          const double index = index_at(i % 16);
          expected.push_back(
              values[i / 16 * width +
                     (std::isnan(index) ? 0 : static_cast<int>(std::clamp<double>(index, 0, width - 1)))]);
        }
        CHECK(result.to_vector() == expected);
      };
      for (const int offset : {-1000, -17, -6, -3, -1, 0, 1, 2, 5, 15, 60, 1000}) {
        CAPTURE(offset);
        module["by_int"](offset, table, result);
        check_reads([&](int x) { return x + offset; });
      }
      for (const float offset :
           {-kInfinity, -3e9F, -2.5F, 0.0F, 1.0F, 7.75F, 3e9F, kInfinity, std::nanf("")}) {
        CAPTURE(offset);
        module["by_float"](offset, table, result);
        check_reads([&](int x) { return x - std::floor(double{offset}) + 1; });
      }
      module["strided"](table, result);
      check_reads([](int x) { return x * 4 + 3; });
    }
  }
}
