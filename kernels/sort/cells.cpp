// The cell list: the choice of a grid, a sort by cell, and a search for the starts.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <runnel/cells.hpp>
#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/sort.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"
#include "kernels/sort/together.hpp"

namespace runnel {
namespace {

using namespace algorithms;

/// One axis of a box, and its cells.
struct BoxSide {
  float low = 0;
  double length = 0;
  bool wraps = false;
  std::int64_t cells = 1;

  [[nodiscard]] float cells_per_unit() const { return length > 0 ? static_cast<float>(cells / length) : 0; }
  [[nodiscard]] float period() const { return wraps ? static_cast<float>(length) : 0; }
  [[nodiscard]] float periods_per_unit() const { return wraps ? static_cast<float>(1 / length) : 0; }
};
using BoxSides = std::array<BoxSide, 3>;

/// As many cells as fit. They are wider than the radius by more than rounding can move a position.
BoxSide divided_side(char axis, float low, float high, float radius, bool wraps) {
  constexpr double kRounding = 0x1p-20;
  if (!(radius > 0) || !std::isnormal(radius * radius)) {
    throw ArgumentError(fmt::format(
        "sort_by_cell: the radius must be positive, with a square that a float can hold, not {}", radius));
  }
  if (!(low < high) || !std::isfinite(high - low)) {
    throw ArgumentError(fmt::format(
        "sort_by_cell: the box must be finite and not empty, but {} runs from {} to {}", axis, low, high));
  }
  const double length = high - low;
  if (wraps && radius > length / 2) {
    throw ArgumentError(
        fmt::format("sort_by_cell: the radius {} is more than half of the period {} along {}, so a particle "
                    "would be a neighbour twice",
                    radius, high - low, axis));
  }
  const auto cells = static_cast<std::int64_t>(length / (radius + kRounding * length));
  return {low, length, wraps, std::max<std::int64_t>(cells, 1)};
}

std::int64_t cells_in(const BoxSides& sides) { return sides[0].cells * sides[1].cells * sides[2].cells; }

/// Widens the cells until their number is in step with that of the particles.
void limit_cells(BoxSides& sides, std::int64_t particles) {
  constexpr std::int64_t kCellsPerParticle = 8;
  const std::int64_t most = std::clamp<std::int64_t>(kCellsPerParticle * particles, 1 << 12, 1 << 28);
  while (cells_in(sides) > most) {
    BoxSide& finest = *std::ranges::max_element(
        sides, {}, [](const BoxSide& side) { return side.cells > 1 ? side.cells_per_unit() : 0; });
    finest.cells = finest.cells * 7 / 8;
  }
}

CellGrid grid_of(const BoxSides& sides, float radius) {
  const auto each = [&](auto part) {
    return float3{std::invoke(part, sides[0]), std::invoke(part, sides[1]), std::invoke(part, sides[2])};
  };
  return {.low = each(&BoxSide::low),
          .cells_per_unit = each(&BoxSide::cells_per_unit),
          .cells = {static_cast<int>(sides[0].cells), static_cast<int>(sides[1].cells),
                    static_cast<int>(sides[2].cells)},
          .period = each(&BoxSide::period),
          .periods_per_unit = each(&BoxSide::periods_per_unit),
          .radius = radius};
}

CellList sort_into_cells(std::string_view kernel, const AnyStream& positions, BoxSides sides, float radius,
                         std::vector<AnyStream> moved) {
  moved.insert(moved.begin(), positions);
  require_sortable_together("sort_by_cell", moved);
  if (positions.shape().rank() != 1) {
    throw ShapeError(fmt::format("sort_by_cell: the positions must have one axis, but their shape is {}",
                                 to_string(positions.shape())));
  }
  limit_cells(sides, length_of(positions));
  const CellGrid grid = grid_of(sides, radius);
  const auto cells = static_cast<std::uint64_t>(cells_in(sides));
  const Device device = positions.device();
  const AnyStream numbers = device.stream<std::uint32_t>(positions.shape());
  library_module("sort/cells.br")[kernel](grid, positions, numbers);
  sort_by_key(numbers, moved, {.end_bit = static_cast<int>(std::bit_width(cells - 1))});
  return {grid, lower_bound(numbers, iota(device, {cells + 1}))};
}

}  // namespace

CellList sort_by_cell(const Stream<float2>& positions, const CellBox<2>& box,
                      const std::vector<AnyStream>& others) {
  const NamedCall named_call("sort_by_cell");
  const BoxSides sides{divided_side('x', box.low.x, box.high.x, box.radius, box.periodic[0]),
                       divided_side('y', box.low.y, box.high.y, box.radius, box.periodic[1])};
  return sort_into_cells("cell_of_2d", positions, sides, box.radius, others);
}

CellList sort_by_cell(const Stream<float3>& positions, const CellBox<3>& box,
                      const std::vector<AnyStream>& others) {
  const NamedCall named_call("sort_by_cell");
  const BoxSides sides{divided_side('x', box.low.x, box.high.x, box.radius, box.periodic[0]),
                       divided_side('y', box.low.y, box.high.y, box.radius, box.periodic[1]),
                       divided_side('z', box.low.z, box.high.z, box.radius, box.periodic[2])};
  return sort_into_cells("cell_of_3d", positions, sides, box.radius, others);
}

}  // namespace runnel
