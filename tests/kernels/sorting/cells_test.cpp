// Positions are multiples of 1/16, so distances are exact and a search of all pairs must find the same
// neighbours.

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <runnel/cells.hpp>
#include <runnel/indexing.hpp>
#include <runnel/module.hpp>

#include "tests/kernels/sorting/coverage.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

/// Each gives the number of neighbours, and the sums of their names and of their offsets' parts.
const Module& walkers() {
  static const Module module = compile(R"(
    #include <runnel/cells.brh>
    kernel void walk2(CellGrid grid, uint starts[], float2 positions[], uint names[], float2 p<>, out float3 found<>) {
      found = 0;
      for_each_neighbour_2d(n, p, grid, starts, positions) found += float3(1, names[n.index], n.offset.x + 2 * n.offset.y);
    }
    kernel void walk3(CellGrid grid, uint starts[], float3 positions[], uint names[], float3 p<>, out float3 found<>) {
      found = 0;
      for_each_neighbour_3d(n, p, grid, starts, positions) found += float3(1, names[n.index], dot(n.offset, float3(1, 2, 3)));
    }
    kernel void up_to_two(CellGrid grid, uint starts[], float2 positions[], float2 p<>, out int count<>) {
      count = 0;
      for_each_neighbour_2d(n, p, grid, starts, positions) {
        if (n.distance == 0) continue;
        if (++count == 2) break;
      }
    })");
  return module;
}

template <int kAxes>
float3 search_all(const std::vector<float>& parts, std::size_t own, const CellBox<kAxes>& box) {
  const auto low = std::bit_cast<std::array<float, kAxes>>(box.low);
  const auto high = std::bit_cast<std::array<float, kAxes>>(box.high);
  float3 found;
  for (std::size_t other = 0; other < parts.size() / kAxes; ++other) {
    float square = 0;
    float weighted = 0;
    for (int axis = 0; axis < kAxes; ++axis) {
      const float apart = parts[other * kAxes + axis] - parts[own * kAxes + axis];
      const float offset = box.periodic[axis] ? std::remainder(apart, high[axis] - low[axis]) : apart;
      square += offset * offset;
      weighted += (axis + 1) * offset;
    }
    if (square < box.radius * box.radius) {
      found = {found.x + 1, found.y + other, found.z + weighted};
    }
  }
  return found;
}

/// The particles lie between -2 and 6 on each axis, which is partly outside the boxes.
template <int kAxes>
void check_neighbours(const Device& device, const CellBox<kAxes>& box, Random& random) {
  constexpr std::size_t kCount = 301;
  INFO(kAxes, " axes, radius ", box.radius);
  std::vector<float> parts = random_whole_values(kCount * kAxes, random.bits(), -32, 96);
  for (float& part : parts) {
    part /= 16;
  }
  const auto positions = device.stream<Vector<float, kAxes>>({kCount});
  positions.upload_bytes(parts.data());
  const Stream<std::uint32_t> names = iota(device, {kCount});
  const CellList cells = sort_by_cell(positions, box, {names});
  const auto found = device.stream<float3>({kCount});
  walkers()[kAxes == 2 ? "walk2" : "walk3"](cells.grid, cells.starts, positions, names, positions, found);
  std::vector<float3> expected;
  for (const std::uint32_t name : names.to_vector()) {
    expected.push_back(search_all(parts, name, box));
  }
  CHECK(found.to_vector() == expected);
  CHECK(cells.starts.to_vector().back() == kCount);
  CHECK(cells.starts.size() <= 4097);
}

TEST_CASE("a cell list finds the neighbours that a search of all pairs does" * kOldestGl) {
  for_each_backend([](const Device& device, Random& random) {
    check_neighbours<2>(device, {.low = {-1, 0}, .high = {5, 4}, .radius = 0.7F}, random);
    check_neighbours<2>(device, {.low = {-1, 0}, .high = {5, 4}, .radius = 0.7F, .periodic = true}, random);
    // Three cells along x, and two along y; then one along y.
    check_neighbours<2>(device, {.high = {4, 3}, .radius = 1.2F, .periodic = true}, random);
    check_neighbours<2>(device, {.high = {5, 1}, .radius = 0.5F, .periodic = {false, true}}, random);
    // Far more cells would fit than there are particles.
    check_neighbours<2>(device, {.high = {4, 4096}, .radius = 0.15F, .periodic = {true, false}}, random);
    check_neighbours<3>(device, {.high = {4, 5, 6}, .radius = 1.1F}, random);
    check_neighbours<3>(device, {.high = {4, 5, 6}, .radius = 1.1F, .periodic = true}, random);
    check_neighbours<3>(device, {.high = {4, 2, 3}, .radius = 0.9F, .periodic = {false, true, true}}, random);
  });
}

TEST_CASE("a walk takes break and continue, other points, and positions that are not finite") {
  for_gl_and_cpu([](const Device& device, Random&) {
    const CellBox<2> box{.high = {8, 8}, .radius = 1, .periodic = true};
    const auto points = device.upload(std::vector<float2>{{0, 0}, {4, 4}, {NAN, 0}});
    const auto counts = device.stream<int>({3});
    const auto counts_among = [&](const Stream<float2>& positions) {
      const CellList cells = sort_by_cell(positions, box);
      walkers()["up_to_two"](cells.grid, cells.starts, positions, points, counts);
      return counts.to_vector();
    };
    const std::vector<float2> some{{7.5, 0}, {0.5, 0}, {0, 7.5}, {4, 4}, {4, 4.5}, {NAN, 4}, {4, -INFINITY}};
    CHECK(counts_among(device.upload(some)) == std::vector{2, 1, 0});
    CHECK(counts_among(device.stream<float2>({0})) == std::vector{0, 0, 0});
  });
}

TEST_CASE("a box or a stream that does not fit a cell list is named, and nothing moves") {
  const Device device = interpreter_device();
  const std::vector<float2> given{{3, 3}, {0, 0}};
  const auto positions = device.upload(given);
  const auto failure_with = [&](const CellBox<2>& box, const std::vector<AnyStream>& others = {}) {
    return failure_of<ArgumentError>([&] { return sort_by_cell(positions, box, others); });
  };
  const CellBox<2> box{.high = {4, 4}, .radius = 1};
  check_mentions(failure_with({.high = {4, 4}}), "the radius must be positive");
  check_mentions(failure_with({.high = {4, 4}, .radius = 1e20F}), "a square that a float can hold");
  check_mentions(failure_with({.high = {4, 0}, .radius = 1}), "y runs from 0 to 0");
  check_mentions(failure_with({.high = {INFINITY, 4}, .radius = 1}), "must be finite");
  check_mentions(failure_with({.high = {4, 1}, .radius = 1, .periodic = true}),
                 "half of the period 1 along y");
  check_mentions(failure_with(box, {device.stream<int>({3})}), "sort_by_cell: the shapes {2} and {3}");
  check_mentions(failure_with(box, {positions}), "overlap");
  check_mentions(failure_of<ShapeError>([&] {
                   return sort_by_cell(device.stream<float2>({2, 2}), box);
                 }),
                 "one axis");
  CHECK(positions.to_vector() == given);
}

}  // namespace
}  // namespace runnel::test
