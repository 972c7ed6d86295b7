#pragma once

// A pass runs as one draw or dispatch per tile: some rows of the grid, all in one slab.

#include <cstdint>
#include <span>
#include <vector>

#include "backends/shader/plan/layered_shape.hpp"
#include "backends/shader/target.hpp"
#include "backends/shader/variant.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel::shader {

struct Tile {
  std::int32_t first_row = 0;
  std::int32_t end_row = 0;
  std::int32_t groups_per_row = 0;  ///< These three are for compute.
  std::int32_t group_span = 0;
  std::int32_t group_rows = 0;
  bool probing = false;  ///< See LoopGuard::kProbe.
};

/// What is bound of a stream, where that is not simply all that a tile may touch.
struct Subset {
  std::vector<Segment> segments;  ///< In order; the last may repeat. If there are none, it is no subset.
  bool shut = false;              ///< Every write is dropped.
  const LayeredShape* layers = nullptr;  ///< The segments are its textures.
};

/// A pass as one tile of it sees it.
class TileView {
 public:
  /// `routes` has one entry per parameter, and so has `subsets` unless it is empty.
  TileView(const ir::Kernel& kernel, const Pass& pass, const Layout& grid, std::span<const Route> routes,
           const Limits& limits, Tile tile, std::span<const Subset> subsets = {});

  [[nodiscard]] Tile& tile() { return tile_; }
  [[nodiscard]] const Tile& tile() const { return tile_; }
  [[nodiscard]] const Layout& grid() const { return grid_; }
  [[nodiscard]] std::int64_t first_texel() const { return own_.first; }
  [[nodiscard]] std::int64_t end_texel() const { return own_.end; }
  /// The tile's place in its slab.
  [[nodiscard]] Rect rect() const;

  [[nodiscard]] const Allocation& allocation(std::int32_t slot) const {
    return *pass_.bindings[slot].allocation;
  }
  /// Null unless the stream is bound as array textures.
  [[nodiscard]] const LayeredShape* layers(std::int32_t slot) const {
    return subsets_.empty() ? nullptr : subsets_[slot].layers;
  }
  /// What is bound of a stream.
  [[nodiscard]] std::span<const Segment> segments(std::int32_t slot) const {
    return std::span(segments_).subspan(first_segment_[slot],
                                        first_segment_[slot + 1] - first_segment_[slot]);
  }

  /// All but the backend's own choices, which are left at their defaults.
  [[nodiscard]] Variant variant() const;
  [[nodiscard]] std::uint32_t value_of(const Word& word) const;

 private:
  [[nodiscard]] bool has_subset(std::int32_t slot) const {
    return !subsets_.empty() && !subsets_[slot].segments.empty();
  }
  /// Where a segment starts or ends, in the unit of Word::Kind::kSegmentStart.
  [[nodiscard]] std::int64_t edge_of(std::int32_t slot, const Segment& segment, bool end) const;
  void add_segments(std::int32_t slot, const Limits& limits);
  [[nodiscard]] StreamForm form_of(std::int32_t slot) const;

  const ir::Kernel& kernel_;
  const Pass& pass_;
  const Layout& grid_;
  std::span<const Route> routes_;
  std::span<const Subset> subsets_;
  Tile tile_;
  TexelRange own_;
  std::uint8_t min_texel_bytes_;
  std::vector<Segment> segments_;
  std::vector<std::size_t> first_segment_;
};

}  // namespace runnel::shader
