#pragma once

// The one place that knows addresses. Host copies and generated code both follow it.
//
// An element is cut into planes of at most one texel each. Within a plane, `lanes` neighbours
// along x share a texel, and each row of the stream takes a whole number of texels:
//
//   row   = (w * extents[2] + z) * extents[1] + y
//   texel = row * row_texels + x / lanes            byte = x % lanes * slot_bytes
//
// The texels fill a grid `width` wide, in order, and each `slab_height` rows of it are one slab.

#include <cstdint>
#include <runnel/options.hpp>
#include <vector>

#include "runtime/stream/box.hpp"

namespace runnel {

inline constexpr std::uint32_t kMaxTexelBytes = 16;

/// What one slab of a kind of storage may be.
struct SlabLimits {
  std::int32_t max_width = 0;   ///< In texels.
  std::int32_t max_height = 0;  ///< In texels.
  std::int64_t max_bytes = 0;
  /// The sizes of texel on offer: each power of two from this up to 16 bytes.
  std::uint32_t min_texel_bytes = 4;
  /// Elements lie as they do on the host: one plane, one lane, no padding, no folding, one slab.
  bool host_layout = false;
};

struct Plane {
  std::uint32_t offset = 0;      ///< Of its bytes in the host's element.
  std::uint32_t bytes = 0;       ///< How many of the element's bytes it holds.
  std::uint32_t slot_bytes = 0;  ///< What they take in a texel, with padding.

  friend bool operator==(const Plane&, const Plane&) = default;
};

struct Layout {
  Storage storage = Storage::kBuffer;
  Coordinates extents{};
  std::uint32_t element_bytes = 0;
  std::vector<Plane> planes;
  std::int32_t lanes = 1;  ///< A power of two.
  std::int32_t row_texels = 0;
  /// False if each row of the stream is a row of the grid. Otherwise `width` is a power of two.
  bool folded = false;
  std::int32_t width = 0;
  std::int32_t height = 0;
  std::int32_t slab_height = 0;  ///< The last slab may be lower.
  bool staging = false;          ///< See SlabShape.

  [[nodiscard]] std::int64_t rows() const { return std::int64_t{extents[1]} * extents[2] * extents[3]; }
  [[nodiscard]] std::int64_t texels() const { return rows() * row_texels; }
  [[nodiscard]] std::int64_t slab_texels() const { return std::int64_t{width} * slab_height; }
  [[nodiscard]] std::int32_t slab_count() const { return (height - 1) / slab_height + 1; }
  [[nodiscard]] std::uint32_t texel_bytes(std::size_t plane) const {
    return planes[plane].slot_bytes * lanes;
  }
  [[nodiscard]] std::int64_t texel_of(const Coordinates& at) const {
    return ((std::int64_t{at[3]} * extents[2] + at[2]) * extents[1] + at[1]) * row_texels + at[0] / lanes;
  }

  friend bool operator==(const Layout&, const Layout&) = default;
};

[[nodiscard]] std::vector<Plane> cut_planes(std::uint32_t element_bytes, std::uint32_t min_slot_bytes);

/// The most lanes that a texel has room for, or that rows of `row_length` elements can use.
[[nodiscard]] std::int32_t widest_lanes(std::uint32_t element_bytes, std::int32_t row_length);

/// Lays out a stream that is not empty. `lanes` is at most widest_lanes().
/// The grid and its slabs depend on the extents, the lanes and the limits, never on the element, so
/// the outputs of one pass line up. Throws ShapeError beyond kMaxElements.
[[nodiscard]] Layout make_layout(Storage storage, const SlabLimits& limits, const Coordinates& extents,
                                 std::uint32_t element_bytes, std::int32_t lanes);

}  // namespace runnel
