#pragma once

// A cell list: particles sorted by the cell of a grid that they are in, so that a kernel can walk over those
// near a point. <runnel/cells.brh> has the kernels' half.

#include <array>
#include <cstdint>
#include <runnel/stream.hpp>
#include <runnel/types.hpp>
#include <vector>

namespace runnel {

/// Which axes of a box wrap around: all or none, or one flag for each.
class Periodic {
 public:
  Periodic(bool all = false) : axes_{all, all, all} {}
  Periodic(bool x, bool y, bool z = false) : axes_{x, y, z} {}

  /// x is 0.
  [[nodiscard]] bool operator[](int axis) const { return axes_.at(axis); }

 private:
  std::array<bool, 3> axes_;
};

/// Where the particles are. Those outside are found too, but beyond a side that does not wrap they crowd its
/// cells.
template <int kAxes>
struct CellBox {
  Vector<float, kAxes> low{};
  Vector<float, kAxes> high{};
  float radius = 0;  ///< Neighbours are nearer than this. On a periodic axis it is at most half the box.
  Periodic periodic{};
};

/// The constant of that name in kernels. In two dimensions there is one cell along z.
struct CellGrid {
  float3 low;
  float3 cells_per_unit;
  int3 cells;
  float3 period;  ///< 0 on an axis that does not wrap.
  float3 periods_per_unit;
  float radius = 0;
};

struct CellList {
  CellGrid grid;
  /// The first particle of each cell, and then the number of particles. Cells count with x fastest.
  Stream<std::uint32_t> starts;
};

/// Sorts a row of positions by cell, stably and in place, and moves each of `others` with them. Call it again
/// after the particles have moved. It records its work as `sort_by_key` does.
/// Throws ArgumentError or ShapeError, before anything is written, for a box that is empty or not finite, a
/// radius that does not fit, or streams that differ in shape or overlap.
[[nodiscard]] RUNNEL_EXPORT CellList sort_by_cell(const Stream<float2>& positions, const CellBox<2>& box,
                                                  const std::vector<AnyStream>& others = {});
[[nodiscard]] RUNNEL_EXPORT CellList sort_by_cell(const Stream<float3>& positions, const CellBox<3>& box,
                                                  const std::vector<AnyStream>& others = {});

}  // namespace runnel
