#pragma once

// Cuts a pass into draws or dispatches that get by with the bindings that a shader has. In order of
// preference:
//  1. Each tile of the grid binds only the segments that its elements can touch.
//  2. A stream that is still read in too many segments is copied to array textures.
//  3. A tile that still scatters to too many runs in rounds. Each binds a subset of them, and drops the
//     writes outside it.
//  4. If the kernel might do something else in another round, its scatter array is copied to array textures.
//
// For r[y][x] = a[y - 1][x] + a[y + 1][x], with slabs of 1,000 rows:
//
//   rows 0 to 999 bind a0 and a1; rows 1,000 to 1,999 bind a0, a1 and a2; and so on

#include <functional>
#include <optional>

#include "backends/shader/stage.hpp"

namespace runnel::shader {

struct PlanOptions {
  LoopGuard guard = LoopGuard::kNone;
  WorkBound bound{};
  double element_work = 0;  ///< As ir::forecast_work counts it; needed only with a bound.
};

/// What a second try at a pass may change, since it leaves the bindings alone.
struct LoopOptions {
  std::int32_t max_walk = INT32_MAX;
  std::int32_t unroll = 0;  ///< The least for every innermost loop.
};

/// The most runs of a loop's body for one exit test.
inline constexpr std::int32_t kMaxUnroll = 32;

class PassPlan {
 public:
  /// Its arguments must outlive it. Throws DeviceError if a scatter cannot be done in any of the ways. Other
  /// shortages show when the shader is made.
  PassPlan(const Target& target, const StageTraits& stage, const ir::Kernel& kernel, const Pass& pass,
           const PlanOptions& options);

  /// Calls `launch` for each draw or dispatch in turn. Stops, and returns false, when that does.
  bool for_each_launch(const LoopOptions& loops,
                       const std::function<bool(TileView&, const Variant&)>& launch) const;

  /// Whether every launch binds the same slabs.
  [[nodiscard]] bool binds_whole_streams() const { return needs_.empty(); }
  /// Null unless a parameter has to be copied to array textures for this pass.
  [[nodiscard]] const LayeredShape* layered(std::size_t slot) const {
    return needs_.empty() || !needs_[slot].layered ? nullptr : &*needs_[slot].layered;
  }
  [[nodiscard]] const std::vector<bool>& used_planes(std::size_t slot) const {
    return needs_[slot].used_planes;
  }

 private:
  struct PlannedTile {
    Tile tile;
    std::int32_t rounds = 1;
    std::vector<TexelRange> footprints{};  ///< By parameter; empty if every stream is one segment.
  };

  /// One parameter. Counts are of segments for each plane.
  struct Need {
    std::vector<bool> used_planes;
    std::int32_t planes = 0;
    std::int32_t whole = 0;  ///< For all of its view.
    std::int32_t bound = 0;  ///< At once, at most.
    std::optional<LayeredShape> layered;
  };
  using Counts = std::vector<std::int32_t>;

  [[nodiscard]] ParameterKind kind(std::size_t slot) const { return kernel_.parameters()[slot].kind; }
  [[nodiscard]] bool is_array(std::size_t slot) const;
  [[nodiscard]] Layout find_grid() const;
  [[nodiscard]] std::vector<Segment> segments(std::size_t slot, TexelRange range) const;
  [[nodiscard]] PlannedTile tile_of(std::int32_t first_row, std::int32_t end_row) const;
  [[nodiscard]] Counts counts_of(const PlannedTile& planned) const;
  [[nodiscard]] std::int32_t samplers_for(const Counts& counts) const;
  /// Negative if there are too few.
  [[nodiscard]] std::int32_t spare_blocks(const Counts& counts) const;
  [[nodiscard]] Counts bound_counts() const;
  [[nodiscard]] bool gains_from_halving(const Counts& planned, const Counts& first_row) const;
  [[nodiscard]] std::vector<Subset> subsets(const PlannedTile& planned, std::int32_t round) const;
  /// The most that any tile binds for all scatter arrays.
  [[nodiscard]] std::int32_t scatter_bindings(Route route) const;
  /// How many of the pass's `targets` one draw or dispatch can write.
  [[nodiscard]] std::int32_t targets_per_launch(std::int32_t targets) const;

  void cut_tiles(std::int64_t most_rows);
  /// Returns false if every stream can stay as it is, or if no array textures would help.
  bool layer_another();
  void cut_rounds();

  const Target& target_;
  const StageTraits& stage_;
  const ir::Kernel& kernel_;
  const Pass& pass_;
  LoopGuard guard_;
  const StageLimits& stage_limits_ = stage_.limits(target_);
  std::int32_t flags_ = guard_ == LoopGuard::kFlag ? 1 : 0;  ///< The storage blocks that the guard takes.
  Layout grid_ = find_grid();
  std::vector<Route> routes_;
  std::vector<Need> needs_;  ///< Empty if every stream is one segment.
  bool narrows_ = false;     ///< Some gather or scatter array has several segments.
  std::vector<PlannedTile> tiles_;
};

}  // namespace runnel::shader
