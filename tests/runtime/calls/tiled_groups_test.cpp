// Work groups of two and three axes.

#include <doctest/doctest.h>

#include <numeric>
#include <runnel/runnel.hpp>

#include "tests/support/setups.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

constexpr const char* kTiledKernels = R"(
Attribute[GroupSize(4, 3, 2)]
kernel void places(out uint4 local<>, out uint3 group<>, out uint3 global<>, out uint3 sizes<>) {
  local = uint4(gl_LocalInvocationID.x, instanceInGroup().y, gl_LocalInvocationID.z, gl_LocalInvocationIndex);
  group = gl_WorkGroupID;
  global = gl_GlobalInvocationID;
  sizes = 100 * gl_NumWorkGroups + gl_WorkGroupSize;
}

// Mirrors each tile in the even rows of tiles.
Attribute[GroupSize(8, 8)]
kernel void mirror(int value<>, int bias<>, out int r<>) {
  shared int tile[8][8];
  int4 own = instanceInGroup();
  r = value + bias;
  if (gl_WorkGroupID.y % 2 == 0) {
    tile[own.y][own.x] = value;
    syncGroup();
    r = tile[own.x][own.y] + bias;
  }
}

Attribute[GroupSize(2, 2)]
kernel void thirds(int a<>, out int p<>, out int q<>, out int r<>) { p = a; q += a; if (a == 3) discard; r = -a; }

Attribute[GroupSize(8, 8)]
kernel void quarter_sums(uchar value<>, out ushort r<>) { r = subgroupAdd(value); }
)";

template <typename Test>
void for_each_setup_with_groups(int rounds, Test test) {
  for_each_setup(rounds, [&](const Device& device, Random& random) {
    if (device.backend() != Backend::kFragment) {
      test(device, random);
    }
  });
}

TEST_CASE("groups of three axes number their elements as GLSL does") {
  const Kernel places = compile(kTiledKernels)["places"];
  for_each_setup_with_groups(1, [&](const Device& device, Random&) {
    const Shape shape{2, 4, 9, 20};
    const auto local = device.stream<uint4>(shape);
    const auto group = device.stream<uint3>(shape);
    const auto global = device.stream<uint3>(shape);
    const auto sizes = device.stream<uint3>(shape);
    places(local, group, global, sizes);
    std::vector<uint4> locals;
    std::vector<uint3> groups;
    std::vector<uint3> globals;
    for (std::uint32_t i = 0; i < local.size(); ++i) {
      const std::uint32_t x = i % 20;
      const std::uint32_t y = i / 20 % 9;
      const std::uint32_t z = i / 180 % 4;
      locals.push_back({x % 4, y % 3, z % 2, x % 4 + 4 * (y % 3) + 12 * (z % 2)});
      groups.push_back({x / 4, y / 3, z / 2});
      globals.push_back({x, y, z});
    }
    CHECK(local.to_vector() == locals);
    CHECK(group.to_vector() == groups);
    CHECK(global.to_vector() == globals);
    CHECK(sizes.to_vector() == std::vector<uint3>(local.size(), {504, 303, 202}));
  });
}

TEST_CASE("a tile shares memory, in place, in a region and with a replicated input") {
  const Kernel mirror = compile(kTiledKernels)["mirror"];
  for_each_setup_with_groups(3, [&](const Device& device, Random& random) {
    const std::size_t top = random.between<std::size_t>(0, 2) * 8 + random.between<std::size_t>(0, 1);
    const std::size_t left = random.between<std::size_t>(0, 10);
    const std::size_t bottom = top + 8 * random.between<std::size_t>(1, 4);
    const std::size_t right = left + 8 * random.between<std::size_t>(1, 4);
    const std::size_t height = bottom + random.between<std::size_t>(0, 2);
    const std::size_t width = right + random.between<std::size_t>(0, 2);
    std::vector<int> values(height * width);
    std::iota(values.begin(), values.end(), 0);
    std::vector<int> biases(width);
    std::iota(biases.begin(), biases.end(), 1000);
    std::vector<int> expected = values;
    for (std::size_t y = top; y < bottom; ++y) {
      for (std::size_t x = left; x < right; ++x) {
        const std::size_t row = (y - top) % 8;
        const std::size_t column = (x - left) % 8;
        const bool mirrored = (y - row) / 8 % 2 == 0;
        expected[y * width + x] =
            biases[x] + values[mirrored ? (y - row + column) * width + x - column + row : y * width + x];
      }
    }
    const Stream<int> grid = device.upload(values, {height, width});
    mirror.with({.region = {{{top, left}, {bottom, right}}}})(grid, device.upload(biases, {1, width}), grid);
    CHECK(grid.to_vector() == expected);
  });
}

TEST_CASE("the outputs of tiles may be views of one stream") {
  const Kernel thirds = compile(kTiledKernels)["thirds"];
  for_each_setup_with_groups(1, [&](const Device& device, Random&) {
    const Stream<int> grid = device.upload(std::vector<int>(12, 50), {2, 6});
    thirds(device.upload(std::vector{1, 2, 3, 4}, {2, 2}), grid.view({0, 0}, {2, 2}),
           grid.view({0, 2}, {2, 4}), grid.view({0, 4}, {2, 6}));
    CHECK(grid.to_vector() == std::vector{1, 2, 51, 52, -1, -2, 50, 4, 50, 54, 50, -4});
  });
}

TEST_CASE("a subgroup of a tile is 32 of its elements, row by row") {
  const Kernel quarter_sums = compile(kTiledKernels)["quarter_sums"];
  for_each_setup_with_groups(1, [&](const Device& device, Random& random) {
    std::vector<std::uint8_t> values(std::size_t{16} * 24);
    std::ranges::generate(values, [&] { return random.between<std::uint8_t>(0, 255); });
    std::vector<std::uint16_t> expected(values.size());
    const auto subgroup_of = [](std::size_t i) { return std::pair(i / 24 / 4, i % 24 / 8); };
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (std::size_t other = 0; other < values.size(); ++other) {
        expected[i] += subgroup_of(other) == subgroup_of(i) ? values[other] : 0;
      }
    }
    const auto sums = device.stream<std::uint16_t>({16, 24});
    quarter_sums(device.upload(values, {16, 24}), sums);
    CHECK(sums.to_vector() == expected);
    CHECK_THROWS_WITH_AS(
        quarter_sums(device.stream<std::uint8_t>({12, 8}), device.stream<std::uint16_t>({12, 8})),
        doctest::Contains("8 elements along y, which does not divide its extent of 12"), ShapeError);
  });
}

}  // namespace
