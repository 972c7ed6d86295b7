#include "runtime/stream/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <runnel/error.hpp>

namespace runnel {
namespace {

constexpr std::int64_t kMaxSlabBytes = std::int64_t{1} << 31;

// A grid that is narrower or lower than this leaves most of a rasteriser's blocks empty.
constexpr std::int32_t kMinUnfoldedWidth = 32;
constexpr std::int64_t kMinUnfoldedHeight = 4;
// llvmpipe gives a target inside one 64 x 64 tile to a single thread.
constexpr std::int64_t kMinFoldedWidth = 128;

void require_addressable(const Layout& layout) {
  std::int64_t padded = std::int64_t{layout.row_texels} * layout.lanes;
  for (int axis = 1; axis < kMaxRank && padded <= kMaxElements; ++axis) {
    padded *= layout.extents[axis];
  }
  if (padded > kMaxElements) {
    throw ShapeError(fmt::format(
        "a stream may have at most {} elements, counting the padding that rounds each row of {} up to {}; "
        "split it into several streams",
        kMaxElements, layout.extents[0], std::int64_t{layout.row_texels} * layout.lanes));
  }
}

/// Counts every texel at the largest size, so that slabs do not depend on the element.
std::int64_t max_slab_texels(const SlabLimits& limits) {
  return std::max<std::int64_t>(std::min(limits.max_bytes, kMaxSlabBytes) / kMaxTexelBytes, 1);
}

std::int64_t max_width(const SlabLimits& limits) {
  return std::min<std::int64_t>(limits.max_width, max_slab_texels(limits));
}

std::int64_t max_slab_height(const SlabLimits& limits, std::int64_t width) {
  return std::min<std::int64_t>(limits.max_height, max_slab_texels(limits) / width);
}

std::int64_t count_slabs(const SlabLimits& limits, std::int64_t texels, std::int64_t width) {
  return ceil_div(texels, width * max_slab_height(limits, width));
}

/// A power of two near the square root, or wider if that saves slabs.
std::int64_t folded_width(const SlabLimits& limits, std::int64_t texels) {
  const auto too_narrow = [&](std::int64_t width) {
    return width < std::min(texels, kMinFoldedWidth) || width * width < texels ||
           width * limits.max_height < std::min(texels, max_slab_texels(limits));
  };
  std::int64_t width = 1;
  while (width * 2 <= max_width(limits) && too_narrow(width)) {
    width *= 2;
  }
  return width;
}

}  // namespace

std::vector<Plane> cut_planes(std::uint32_t element_bytes, std::uint32_t min_slot_bytes) {
  std::vector<Plane> planes;
  for (std::uint32_t offset = 0; offset < element_bytes; offset += kMaxTexelBytes) {
    const std::uint32_t bytes = std::min(element_bytes - offset, kMaxTexelBytes);
    planes.push_back({offset, bytes, std::max(std::bit_ceil(bytes), min_slot_bytes)});
  }
  return planes;
}

std::int32_t widest_lanes(std::uint32_t element_bytes, std::int32_t row_length) {
  std::int64_t lanes = kMaxTexelBytes / std::bit_ceil(std::min(element_bytes, kMaxTexelBytes));
  while (lanes > 1 && lanes >= std::int64_t{2} * row_length) {
    lanes /= 2;
  }
  return static_cast<std::int32_t>(lanes);
}

Layout make_layout(Storage storage, const SlabLimits& limits, const Coordinates& extents,
                   std::uint32_t element_bytes, std::int32_t lanes) {
  Layout layout{.storage = storage, .extents = extents, .element_bytes = element_bytes};
  layout.lanes = limits.host_layout ? 1 : lanes;
  layout.row_texels = static_cast<std::int32_t>(ceil_div<std::int64_t>(extents[0], layout.lanes));
  require_addressable(layout);

  if (limits.host_layout) {
    layout.planes = {{0, element_bytes, element_bytes}};
    layout.width = extents[0];
    layout.height = layout.slab_height = static_cast<std::int32_t>(layout.rows());
    return layout;
  }

  const std::int64_t texels = layout.texels();
  const std::int64_t folded = folded_width(limits, texels);
  const bool rows_fit = layout.row_texels >= kMinUnfoldedWidth && layout.row_texels <= max_width(limits) &&
                        layout.rows() >= kMinUnfoldedHeight;
  // A gather binds every slab, so a tall stream is folded when that takes fewer.
  layout.folded =
      !rows_fit || count_slabs(limits, texels, folded) < count_slabs(limits, texels, layout.row_texels);

  const std::int64_t width = layout.folded ? folded : layout.row_texels;
  const std::int64_t height = ceil_div(texels, width);
  layout.planes = cut_planes(element_bytes, limits.min_texel_bytes / lanes);
  layout.width = static_cast<std::int32_t>(width);
  layout.height = static_cast<std::int32_t>(height);
  layout.slab_height = static_cast<std::int32_t>(std::min(height, max_slab_height(limits, width)));
  return layout;
}

}  // namespace runnel
