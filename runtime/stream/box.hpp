#pragma once

// Inside the library, coordinates run x first and always have four axes.

#include <array>
#include <cstdint>
#include <runnel/shape.hpp>

namespace runnel {

using Coordinates = std::array<std::int32_t, kMaxRank>;

/// The most elements that a stream may have, row padding included. Leaves room for index
/// arithmetic in 32 bits.
inline constexpr std::int64_t kMaxElements = (std::int64_t{1} << 31) - (std::int64_t{1} << 26);

/// Throws ShapeError unless a stream can have this shape.
void check_shape(const Shape& shape);

struct Box {
  Coordinates origin{0, 0, 0, 0};
  Coordinates extents{1, 1, 1, 1};

  friend bool operator==(const Box&, const Box&) = default;
};

[[nodiscard]] inline std::int64_t volume(const Coordinates& extents) {
  return std::int64_t{extents[0]} * extents[1] * extents[2] * extents[3];
}

/// Reverses C order, and gives the missing axes the value `fill`.
[[nodiscard]] inline Coordinates x_first(const Axes& axes, std::int32_t fill) {
  Coordinates result{fill, fill, fill, fill};
  for (int axis = 0; axis < axes.rank(); ++axis) {
    result[axis] = static_cast<std::int32_t>(axes[axes.rank() - 1 - axis]);
  }
  return result;
}

template <typename T>
[[nodiscard]] constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

}  // namespace runnel
