#include <doctest/doctest.h>
#include <fmt/format.h>

#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

/// Walks there one step at a time. -1 stands for a zero.
int place_by_rule(std::string_view rule, int index, int extent) {
  while (index < 0 || index >= extent) {
    if (rule == "zero" || rule == "clamp") {
      return rule == "zero" ? -1 : std::clamp(index, 0, extent - 1);
    }
    const int mirrored = index < 0 ? -1 - index : 2 * extent - 1 - index;
    const int wrapped = index < 0 ? index + extent : index - extent;
    index = rule == "mirror" ? mirrored : wrapped;
  }
  return index;
}

TEST_CASE("each edge rule holds near and far from the edge, on both axes" * kOldestGl) {
  for (const std::string rule : {"clamp", "wrap", "mirror", "zero"}) {
    const Kernel shifted = compile(fmt::format(R"(
      kernel int2 fetch(int2 g[][], int2 p) {{ return g[p]; }}
      kernel void shifted(int2 by, [{}] int2 g[][], out int2 r<>) {{ r = fetch(g, instance().xy + by); }}
    )",
                                               rule))["shifted"];
    for (const Device& device : test_devices()) {
      Random random(1);
      for (int trial = 0; trial < 12; ++trial) {
        const int width = random.pick(std::array{1, 5, 70});
        const int height = random.between(1, 4);
        const int reach = trial % 2 == 0 ? 2 : 300;
        const int2 by{random.between(-reach, reach), random.between(-reach, reach)};
        std::vector<int2> grid;
        std::vector<int2> expected;
        for (int i = 0; i < width * height; ++i) {
          grid.push_back({i % width + 1, i / width + 1});
          const int x = place_by_rule(rule, i % width + by.x, width);
          const int y = place_by_rule(rule, i / width + by.y, height);
          expected.push_back(x < 0 || y < 0 ? int2{} : int2{x + 1, y + 1});
        }
        const auto stream = device.upload(grid, {height, width});
        shifted(by, stream, stream);
        CHECK_MESSAGE(stream.to_vector() == expected, label(device), ", ", rule, ", trial ", trial);
      }
    }
  }
}

TEST_CASE("an edge rule takes the whole of an index of any type, and a sub-kernel may have its own") {
  const Module module = compile(R"(
    const int kTable[] = {10, 20, 30};
    kernel int around([wrap] int g[], int i) { return g[i]; }
    kernel void k([wrap] int ring[], [zero] int line[], out int4 r<>, out int2 s<>) {
      r = int4(ring[4000000000u], ring[-5000000001L], ring[-1.0], ring[-2147483647 - 1]);
      s = int2(around(line, 8) + line[8], around(kTable, instance().x - 1));
    })");
  for (const Device& device : test_devices()) {
    const auto ring = device.upload(std::vector{0, 1, 2, 3, 4, 5, 6});
    const auto r = device.stream<int4>({1});
    const auto s = device.stream<int2>({1});
    module["k"](ring, ring, r, s);
    CHECK(r.to_vector()[0] == int4{4000000000 % 7, 7 - 5000000001 % 7, 6, 7 - 2147483648 % 7});
    CHECK(s.to_vector()[0] == int2{1, 30});
  }
}

TEST_CASE("constants, tables and enums at file scope reach kernels, and survive saving" * kOldestGl) {
  const Module module = compile(R"(
    enum { kLeft, kMiddle, kRight, kFar = 2 * kRight + 3, kFarther };
    typedef enum { kOff, kOn } Switch;
    typedef struct { int2 step; float weight; } Link;
    const int kLinks = kRight + 1, kUnused = 0;
    static const float kRoot = sqrt(16.0), kWeight[kLinks] = {0.25, 0.5, 0.25};
    const Link kLink[][2] = {{{{1, 2}, 3}, {{4, 5}, 6}}, {{{7, 8}, 9}}};
    kernel void smooth(Switch on, [wrap] float ring[], out float3 r<>) {
      int i = instance().x;
      r.x = kWeight[kLeft] * ring[i - 1] + kWeight[kMiddle] * ring[i] + kWeight[kRight] * ring[i + 1];
      r.y = kLink[i / 2][i % 2].step.y * kRoot;
      switch (on) { case kOn: r.z = kFarther + extentof(kWeight).x; }
    })");
  for (const Device& device : test_devices()) {
    const auto r = device.stream<float3>({4});
    module_from_bytes(module.to_bytes())["smooth"](1, device.upload(std::vector{4.0F, 0.0F, 0.0F, 8.0F}), r);
    CHECK(r.to_vector() == std::vector<float3>{{4, 8, 11}, {1, 20, 11}, {2, 32, 11}, {5, 0, 11}});
  }
}

}  // namespace
}  // namespace runnel::test
