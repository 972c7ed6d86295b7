#include "backends/shader/plan/footprint.hpp"

#include <algorithm>

namespace runnel::shader {
namespace {

/// Ranges are the same for all planes, so they are aligned for the smallest texel.
std::int64_t aligned_texels(const Limits& limits) { return std::max(limits.storage_offset_alignment / 4, 1); }

std::int64_t round_down(std::int64_t value, std::int64_t step) { return value / step * step; }

Coordinates element_in(const Layout& grid, std::int64_t texel, std::int32_t lane) {
  Coordinates place{
      std::min(static_cast<std::int32_t>(texel % grid.row_texels) * grid.lanes + lane, grid.extents[0] - 1)};
  std::int64_t row = texel / grid.row_texels;
  for (int axis = 1; axis < kMaxRank; ++axis) {
    place[axis] = static_cast<std::int32_t>(row % grid.extents[axis]);
    row /= grid.extents[axis];
  }
  return place;
}

/// From one position of a view to another.
TexelRange texels_between(const Binding& binding, Coordinates low, Coordinates high) {
  for (int axis = 0; axis < kMaxRank; ++axis) {
    low[axis] += binding.box.origin[axis];
    high[axis] += binding.box.origin[axis];
  }
  return {binding.allocation->layout.texel_of(low), binding.allocation->layout.texel_of(high) + 1};
}

TexelRange texels_at(const Binding& binding, const ir::RangeBox& indices) {
  Coordinates low{};
  Coordinates high{};
  for (int axis = 0; axis < kMaxRank; ++axis) {
    const double last = binding.box.extents[axis] - 1;
    low[axis] = static_cast<std::int32_t>(std::clamp(indices[axis].low, 0.0, last));
    high[axis] = static_cast<std::int32_t>(std::clamp(indices[axis].high, 0.0, last));
  }
  return texels_between(binding, low, high);
}

/// Appends boxes that together hold just the positions from `first` to `last` in C order. Those two agree
/// on the axes above `axis`.
void cut_boxes(Coordinates first, Coordinates last, int axis, const Coordinates& extents,
               std::vector<ir::RangeBox>& boxes) {
  if (axis > 0 && first[axis] == last[axis]) {
    return cut_boxes(first, last, axis - 1, extents, boxes);
  }
  const auto start_of = [&](Coordinates place) {
    std::fill_n(place.begin(), axis, 0);
    return place;
  };
  const auto end_of = [&](Coordinates place) {
    std::transform(extents.begin(), extents.begin() + axis, place.begin(),
                   [](std::int32_t n) { return n - 1; });
    return place;
  };
  if (first != start_of(first)) {
    cut_boxes(first, end_of(first), axis - 1, extents, boxes);
    first = start_of(first);
    ++first[axis];
  }
  if (last != end_of(last)) {
    cut_boxes(start_of(last), last, axis - 1, extents, boxes);
    last = end_of(last);
    --last[axis];
  }
  if (first[axis] <= last[axis]) {
    std::ranges::transform(first, last, boxes.emplace_back().begin(), [](double low, double high) {
      return ir::Range{low, high};
    });
  }
}

bool follows_grid(ParameterKind kind) {
  return kind == ParameterKind::kInput || kind == ParameterKind::kOutput;
}

}  // namespace

TexelRange texels_in_rows(const ir::Kernel& kernel, const Layout& grid, std::int32_t first_row,
                          std::int32_t end_row) {
  const std::int64_t group = std::max(kernel.group_size, 1);
  const auto start_of = [&](std::int64_t row) {
    return std::min(ceil_div(row * grid.width, group) * group, grid.texels());
  };
  return {start_of(first_row), start_of(end_row)};
}

TexelRange view_footprint(const Binding& binding) {
  return texels_at(binding, ir::positions_in(binding.box.extents));
}

TexelRange plain_footprint(ParameterKind kind, const Binding& binding, const Layout& grid, TexelRange own) {
  return follows_grid(kind) ? texels_between(binding, element_in(grid, own.first, 0),
                                             element_in(grid, own.end - 1, grid.lanes - 1))
                            : view_footprint(binding);
}

std::vector<TexelRange> narrow_footprints(const ir::Kernel& kernel, const Pass& pass, const Layout& grid,
                                          TexelRange own) {
  std::vector<ir::RangeBox> boxes;
  cut_boxes(element_in(grid, own.first, 0), element_in(grid, own.end - 1, grid.lanes - 1), kMaxRank - 1,
            grid.extents, boxes);
  std::vector<TexelRange> footprints(pass.bindings.size());
  for (const ir::RangeBox& positions : boxes) {
    const std::vector<std::optional<ir::RangeBox>> indices =
        ir::forecast_indices(kernel, pass.constants, positions);
    for (std::size_t slot = 0; slot < footprints.size(); ++slot) {
      if (const std::optional<ir::RangeBox>& box = indices[slot]) {
        const TexelRange more = texels_at(pass.bindings[slot], *box);
        const TexelRange known = footprints[slot].end > 0 ? footprints[slot] : more;
        footprints[slot] = {std::min(known.first, more.first), std::max(known.end, more.end)};
      }
    }
  }
  for (std::size_t slot = 0; slot < footprints.size(); ++slot) {
    const ParameterKind kind = kernel.parameters()[slot].kind;
    if (follows_grid(kind)) {
      footprints[slot] = plain_footprint(kind, pass.bindings[slot], grid, own);
    } else if (kind != ParameterKind::kConstant && footprints[slot].end == 0) {
      footprints[slot] = texels_at(pass.bindings[slot], {});  // The shader needs something bound.
    }
  }
  return footprints;
}

std::int64_t storage_block_texels(const Limits& limits) {
  return std::max(round_down(limits.storage_block_bytes / 16, aligned_texels(limits)),
                  aligned_texels(limits));
}

bool is_one_segment(const Layout& layout, Route route, const Limits& limits) {
  return layout.slab_height == layout.height &&
         (route != Route::kStorageBlock || layout.slab_texels() <= storage_block_texels(limits));
}

void cut_segments(const Layout& layout, Route route, const Limits& limits, TexelRange range,
                  std::vector<Segment>& segments) {
  const bool in_ranges = route == Route::kStorageBlock;
  const std::int64_t most = in_ranges ? storage_block_texels(limits) : layout.slab_texels();
  for (std::int64_t texel = range.first; texel < range.end;) {
    const std::int64_t slab = texel / layout.slab_texels();
    const std::int64_t slab_start = slab * layout.slab_texels();
    const std::int64_t first = in_ranges ? round_down(texel - slab_start, aligned_texels(limits)) : 0;
    const std::int64_t count = std::min(most, std::min(range.end - slab_start, layout.slab_texels()) - first);
    segments.push_back({static_cast<std::int32_t>(slab), first, count});
    texel = slab_start + first + count;
  }
}

}  // namespace runnel::shader
