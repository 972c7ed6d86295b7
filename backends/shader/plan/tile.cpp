#include "backends/shader/plan/tile.hpp"

#include <algorithm>
#include <bit>

#include "backends/shader/plan/routes.hpp"
#include "runtime/ir/fold.hpp"
#include "runtime/ir/recipes/scaling.hpp"
#include "runtime/plan/contents.hpp"

namespace runnel::shader {
namespace {

/// The constant by which a kernel multiplies its own x to index a gather array; else 1.
std::int32_t gather_stride(const ir::Kernel& kernel, std::int32_t slot) {
  for (const ir::Instruction& gather : kernel.code) {
    if (gather.op == ir::Op::kGather && gather.slot == slot) {
      const ir::Multiple x = ir::split_factor(kernel, ir::split_offset(kernel, gather.args[0]).base);
      return x.base != ir::kNone && kernel[x.base].op == ir::Op::kPosition && x.factor > 0 &&
                     x.factor <= UINT8_MAX
                 ? x.factor
                 : 1;
    }
  }
  return 1;
}

}  // namespace

TileView::TileView(const ir::Kernel& kernel, const Pass& pass, const Layout& grid,
                   std::span<const Route> routes, const Limits& limits, Tile tile,
                   std::span<const Subset> subsets)
    : kernel_(kernel),
      pass_(pass),
      grid_(grid),
      routes_(routes),
      subsets_(subsets),
      tile_(tile),
      own_(texels_in_rows(kernel, grid, tile.first_row, tile.end_row)),
      min_texel_bytes_(limits.min_texel_bytes) {
  segments_.reserve(routes.size());
  first_segment_.reserve(routes.size() + 1);
  for (std::int32_t slot = 0; slot < static_cast<std::int32_t>(routes.size()); ++slot) {
    first_segment_.push_back(segments_.size());
    if (pass.bindings[slot].allocation != nullptr) {
      add_segments(slot, limits);
    }
  }
  first_segment_.push_back(segments_.size());
}

Rect TileView::rect() const {
  return {0, tile_.first_row % grid_.slab_height, grid_.width, tile_.end_row - tile_.first_row};
}

void TileView::add_segments(std::int32_t slot, const Limits& limits) {
  const Layout& layout = allocation(slot).layout;
  if (has_subset(slot)) {
    segments_.insert(segments_.end(), subsets_[slot].segments.begin(), subsets_[slot].segments.end());
  } else if (is_one_segment(layout, routes_[slot], limits)) {
    segments_.push_back({0, 0, layout.slab_texels()});
  } else {
    cut_segments(layout, routes_[slot], limits,
                 plain_footprint(kernel_.parameters()[slot].kind, pass_.bindings[slot], grid_, own_),
                 segments_);
  }
}

std::int64_t TileView::edge_of(std::int32_t slot, const Segment& segment, bool end) const {
  const Layout& layout = allocation(slot).layout;
  if (const LayeredShape* textures = layers(slot)) {
    return textures->texels_of(segment.slab).first / (textures->by_words ? 1 : layout.width);
  }
  const std::int64_t texel =
      segment.slab * layout.slab_texels() + segment.first_texel + (end ? segment.texels : 0);
  return layout.storage == Storage::kBuffer ? texel : ceil_div<std::int64_t>(texel, layout.width);
}

StreamForm TileView::form_of(std::int32_t slot) const {
  const Box& box = pass_.bindings[slot].box;
  const Layout& layout = allocation(slot).layout;
  const std::span<const Segment> bound = segments(slot);
  const ParameterKind kind = kernel_.parameters()[slot].kind;
  // What the code for a kind of parameter does not ask stays false, so that more launches share it.
  StreamForm form{.storage = layout.storage,
                  .route = routes_[slot],
                  .lanes = static_cast<std::uint8_t>(layout.lanes),
                  .segments = static_cast<std::uint8_t>(std::min<std::size_t>(bound.size(), UINT8_MAX)),
                  .segmented = routes_[slot] != Route::kDrawBuffer &&
                               (layout.slab_count() > 1 || bound.size() > 1 || bound[0].first_texel > 0)};
  if (kind == ParameterKind::kOutput) {
    return form;
  }
  if (const LayeredShape* textures = layers(slot)) {
    form.layered = form.segmented = true;
    form.layer_bits = textures->layer_bits;
    form.storage = textures->by_words ? Storage::kBuffer : Storage::k2d;
    form.route = textures->by_words ? Route::kImage : Route::kSampler;
  } else if (has_subset(slot)) {
    form.partial = form.segmented = true;
  }
  form.updated = static_cast<std::uint8_t>(output_over(kernel_, pass_, slot) + 1);
  form.folded = layout.folded && form.storage != Storage::kBuffer;
  form.same_texels =
      kind == ParameterKind::kInput && layout.extents == grid_.extents && layout.lanes == grid_.lanes;
  if (!form.same_texels) {
    form.rank = static_cast<std::uint8_t>(used_rank(layout.extents));
    form.shifted = box.origin != Coordinates{};
    form.start_aligned = box.origin[0] % layout.lanes == 0;
  }
  if (kind == ParameterKind::kScatter) {
    form.end_aligned =
        box.extents[0] % layout.lanes == 0 || box.origin[0] + box.extents[0] == layout.extents[0];
  }
  if (kind == ParameterKind::kGather && form.start_aligned && layout.lanes > 1) {
    form.end_aligned = box.extents[0] % layout.lanes == 0;
    const std::int32_t times = box.extents[0] / grid_.extents[0];
    const std::int32_t stride = gather_stride(kernel_, slot);
    form.covers = static_cast<std::uint8_t>(times >= stride ? stride : 0);
  }
  return form;
}

Variant TileView::variant() const {
  Variant variant{{.lanes = static_cast<std::uint8_t>(grid_.lanes),
                   .rank = static_cast<std::uint8_t>(used_rank(grid_.extents)),
                   .folded = grid_.folded,
                   .ragged = grid_.extents[0] % grid_.lanes != 0,
                   .tiled = tile_.end_row - tile_.first_row < grid_.height,
                   .min_texel_bytes = min_texel_bytes_},
                  std::vector<StreamForm>(routes_.size())};
  for (std::int32_t slot = 0; slot < static_cast<std::int32_t>(routes_.size()); ++slot) {
    if (pass_.bindings[slot].allocation != nullptr) {
      variant.streams[slot] = form_of(slot);
    }
  }
  return variant;
}

std::uint32_t TileView::value_of(const Word& word) const {
  const auto layout = [&]() -> const Layout& {
    return word.slot == ir::kDomain ? grid_ : allocation(word.slot).layout;
  };
  switch (word.kind) {
    using enum Word::Kind;
    case kConstant:
      return pass_.constants[word.slot] >> (32 * word.index);
    case kExtent:
      return layout().extents[word.index];
    case kReciprocal: {
      const int axis = word.index / ir::kRatioWords;
      return ir::ratio_words(
          1, axis == 0 ? layout().row_texels : layout().extents[axis])[word.index % ir::kRatioWords];
    }
    case kRowTexels:
      return layout().row_texels;
    case kWidth:
      return layout().width;
    case kWidthLog2:
      return std::countr_zero<std::uint32_t>(layout().width);
    case kOrigin:
      return pass_.bindings[word.slot].box.origin[word.index];
    case kLast:
      return pass_.bindings[word.slot].box.extents[word.index] - 1;
    case kSegmentStart:
      return edge_of(word.slot, segments(word.slot)[word.index], false);
    case kSegmentsEnd:
      return subsets_[word.slot].shut ? 0 : edge_of(word.slot, segments(word.slot).back(), true);
    case kFirstRow:
      return tile_.first_row;
    case kEndRow:
      return tile_.end_row;
    case kSlabRow:
      return tile_.first_row - rect().y;
    case kFirstTexel:
      return first_texel();
    case kEndTexel:
      return end_texel();
    case kGroupsPerRow:
      return tile_.groups_per_row;
    case kGroupSpan:
      return tile_.group_span;
    case kGroupRows:
      return tile_.group_rows;
    case kProbing:
      return tile_.probing ? 1 : 0;
    case kZero:
      return 0;
    case kTwo:
      break;
  }
  return 2;
}

}  // namespace runnel::shader
