#include "backends/shader/plan/pass_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "backends/shader/plan/routes.hpp"
#include "runtime/ir/analysis/extremes.hpp"
#include "runtime/ir/analysis/repeatable.hpp"
#include "runtime/plan/pass_kernel.hpp"

namespace runnel::shader {
namespace {

std::vector<bool> planes_in_use(const ir::Kernel& kernel, std::int32_t slot, const Layout& layout) {
  std::vector<bool> used(layout.planes.size());
  for (const ir::Instruction& instruction : kernel.code) {
    if (names_parameter(instruction) && instruction.slot == slot) {
      used[kernel.parameters()[slot].type.components[instruction.component].offset / kMaxTexelBytes] = true;
    }
  }
  return used;
}

/// Stores of less than a word are made of atomics too.
bool takes_atomics(const ir::Kernel& kernel, std::int32_t slot) {
  return kernel.contains(ir::Op::kScatterAtomic, slot) ||
         std::ranges::any_of(kernel.parameters()[slot].type.components,
                             [](const Component& component) { return size_of(component.scalar) < 4; });
}

/// How many rows of a grid one draw or dispatch may compute; at least one.
std::int64_t rows_within(const PlanOptions& options, const Layout& grid) {
  const WorkBound& bound = options.bound;
  const double row_work = options.element_work * grid.lanes * grid.width;
  if (row_work * grid.height <= static_cast<double>(bound.work)) {
    return grid.height;
  }
  return std::max(static_cast<std::int64_t>(static_cast<double>(bound.work) / row_work),
                  ceil_div<std::int64_t>(bound.least_texels, grid.width));
}

}  // namespace

PassPlan::PassPlan(const Target& target, const StageTraits& stage, const ir::Kernel& kernel, const Pass& pass,
                   const PlanOptions& options)
    : target_(target),
      stage_(stage),
      kernel_(kernel),
      pass_(pass),
      guard_(options.guard),
      routes_(choose_routes(kernel, pass, stage, target)) {
  bool in_segments = false;
  for (std::size_t slot = 0; slot < routes_.size(); ++slot) {
    const Allocation* allocation = pass.bindings[slot].allocation;
    in_segments = in_segments || (allocation != nullptr &&
                                  !is_one_segment(allocation->layout, routes_[slot], target.limits));
  }
  for (std::size_t slot = 0; in_segments && slot < routes_.size(); ++slot) {
    Need& need = needs_.emplace_back();
    if (const Binding& binding = pass.bindings[slot]; binding.allocation != nullptr) {
      need.used_planes = planes_in_use(kernel, static_cast<std::int32_t>(slot), binding.allocation->layout);
      need.planes =
          static_cast<std::int32_t>(std::count(need.used_planes.begin(), need.used_planes.end(), true));
      need.whole = static_cast<std::int32_t>(segments(slot, view_footprint(binding)).size());
      narrows_ = narrows_ || (is_array(slot) && need.whole > 1);
    }
  }
  do {
    cut_tiles(std::min(stage.max_rows(target, grid_), rows_within(options, grid_)));
  } while (in_segments && layer_another());
  if (in_segments) {
    cut_rounds();
  }
}

bool PassPlan::is_array(std::size_t slot) const {
  return kind(slot) == ParameterKind::kGather || kind(slot) == ParameterKind::kScatter;
}

std::vector<Segment> PassPlan::segments(std::size_t slot, TexelRange range) const {
  std::vector<Segment> segments;
  cut_segments(pass_.bindings[slot].allocation->layout, routes_[slot], target_.limits, range, segments);
  return segments;
}

PassPlan::PlannedTile PassPlan::tile_of(std::int32_t first_row, std::int32_t end_row) const {
  PlannedTile planned{{.first_row = first_row, .end_row = end_row}};
  const TexelRange own = texels_in_rows(kernel_, grid_, first_row, end_row);
  if (narrows_) {
    planned.footprints = narrow_footprints(kernel_, pass_, grid_, own);
    return planned;
  }
  for (std::size_t slot = 0; slot < needs_.size(); ++slot) {
    planned.footprints.push_back(needs_[slot].whole > 0
                                     ? plain_footprint(kind(slot), pass_.bindings[slot], grid_, own)
                                     : TexelRange{});
  }
  return planned;
}

PassPlan::Counts PassPlan::counts_of(const PlannedTile& planned) const {
  Counts counts(needs_.size());
  for (std::size_t slot = 0; slot < counts.size(); ++slot) {
    if (const Need& need = needs_[slot]; need.layered) {
      counts[slot] = need.layered->textures();
    } else if (need.whole > 0) {
      counts[slot] = static_cast<std::int32_t>(segments(slot, planned.footprints[slot]).size());
    }
  }
  return counts;
}

PassPlan::Counts PassPlan::bound_counts() const {
  Counts counts(needs_.size());
  std::ranges::transform(needs_, counts.begin(), &Need::bound);
  return counts;
}

std::int32_t PassPlan::samplers_for(const Counts& counts) const {
  std::int32_t samplers = 0;
  for (std::size_t slot = 0; slot < counts.size(); ++slot) {
    samplers += routes_[slot] == Route::kSampler ? counts[slot] * needs_[slot].planes : 0;
  }
  return samplers;
}

std::int32_t PassPlan::spare_blocks(const Counts& counts) const {
  std::int32_t blocks = stage_limits_.storage_blocks - flags_;
  std::int32_t outputs = target_.limits.combined_outputs - flags_;
  bool scatters = false;
  for (std::size_t slot = 0; slot < counts.size(); ++slot) {
    const std::int32_t bindings = counts[slot] * needs_[slot].planes;
    blocks -= routes_[slot] == Route::kStorageBlock && !needs_[slot].layered ? bindings : 0;
    outputs -= is_written(kind(slot)) ? bindings : 0;
    scatters = scatters || kind(slot) == ParameterKind::kScatter;
  }
  return scatters ? std::min(blocks, outputs) : 0;  // Without a scatter, outputs take turns.
}

bool PassPlan::gains_from_halving(const Counts& planned, const Counts& first_row) const {
  // Every access to an array tests for each segment that is bound.
  for (std::size_t slot = 0; slot < planned.size(); ++slot) {
    if (is_array(slot) && planned[slot] > first_row[slot] + 1) {
      return true;
    }
  }
  return (samplers_for(planned) > stage_limits_.samplers &&
          samplers_for(first_row) <= stage_limits_.samplers) ||
         (spare_blocks(planned) < 0 && spare_blocks(first_row) >= 0);
}

void PassPlan::cut_tiles(std::int64_t most_rows) {
  tiles_.clear();
  for (Need& need : needs_) {
    need.bound = 0;
  }
  std::int64_t rows = most_rows;
  for (std::int32_t row = 0; row < grid_.height;) {
    if (const TexelRange own = texels_in_rows(kernel_, grid_, row, row + 1); own.first == own.end) {
      ++row;  // It lies within a work group that starts earlier.
      continue;
    }
    const std::int64_t slab_end = std::int64_t{row / grid_.slab_height + 1} * grid_.slab_height;
    PlannedTile planned =
        tile_of(row, static_cast<std::int32_t>(std::min({slab_end, row + rows, std::int64_t{grid_.height}})));
    if (!needs_.empty()) {
      const Counts first_row = counts_of(tile_of(row, row + 1));
      Counts counts = counts_of(planned);
      rows = std::min(2 * rows, most_rows);
      while (gains_from_halving(counts, first_row)) {
        rows = (planned.tile.end_row - row) / 2;
        planned = tile_of(row, static_cast<std::int32_t>(row + rows));
        counts = counts_of(planned);
      }
      for (std::size_t slot = 0; slot < counts.size(); ++slot) {
        needs_[slot].bound = std::max(needs_[slot].bound, counts[slot]);
      }
    }
    row = planned.tile.end_row;
    tiles_.push_back(std::move(planned));
  }
}

bool PassPlan::layer_another() {
  // An array has the same number of segments in every tile, so that the tiles share a shader.
  const bool lacks_samplers = std::ranges::any_of(tiles_, [&](const PlannedTile& planned) {
    Counts counts = counts_of(planned);
    for (std::size_t slot = 0; slot < counts.size(); ++slot) {
      counts[slot] = is_array(slot) ? needs_[slot].bound : counts[slot];
    }
    return samplers_for(counts) > stage_limits_.samplers;
  });
  const bool lacks_blocks = spare_blocks(bound_counts()) < 0 && !ir::is_repeatable(kernel_);
  Need* best = nullptr;
  LayeredShape best_shape;
  std::int64_t best_saving = 0;
  for (std::int32_t slot = 0; slot < std::ssize(needs_); ++slot) {
    Need& need = needs_[slot];
    const bool by_words = kind(slot) == ParameterKind::kScatter;
    const bool helps = by_words ? lacks_blocks && stage_limits_.images > 0 &&
                                      (target_.glsl.image_atomics || !takes_atomics(kernel_, slot))
                                : lacks_samplers && routes_[slot] == Route::kSampler;
    if (!helps || need.whole == 0 || need.layered) {
      continue;
    }
    LayeredShape shape = layered_shape(pass_.bindings[slot], by_words, target_.limits);
    shape.signed_words = takes_atomic_extremes(kernel_, slot, ir::Type::kInt);
    if (const std::int64_t saving = std::int64_t{need.bound - shape.textures()} * need.planes;
        saving > best_saving) {
      best = &need;
      best_shape = shape;
      best_saving = saving;
    }
  }
  if (best != nullptr) {
    best->layered = best_shape;
  }
  return best != nullptr;
}

void PassPlan::cut_rounds() {
  const auto subset_of = [&](std::size_t slot) {
    return kind(slot) == ParameterKind::kScatter && !needs_[slot].layered ? needs_[slot].bound : 0;
  };
  if (spare_blocks(bound_counts()) >= 0) {
    return;
  }
  const bool repeatable = ir::is_repeatable(kernel_);
  for (std::int32_t spare = spare_blocks(bound_counts()); spare < 0;) {
    std::size_t widest = 0;
    for (std::size_t slot = 0; slot < needs_.size(); ++slot) {
      widest = subset_of(slot) > subset_of(widest) ? slot : widest;
    }
    if (subset_of(widest) <= 1) {
      break;
    }
    if (!repeatable) {
      throw DeviceError(fmt::format(
          "it scatters to {} storage blocks of '{}', which is {} more than the device can bind. "
          "It cannot take them in turn, because it depends on the order of its atomics; scatter to smaller "
          "views, or use the cpu backend",
          subset_of(widest) * needs_[widest].planes, kernel_.parameters()[widest].name, -spare));
    }
    --needs_[widest].bound;
    spare += needs_[widest].planes;
  }
  for (PlannedTile& planned : tiles_) {
    const Counts counts = counts_of(planned);
    for (std::size_t slot = 0; slot < counts.size(); ++slot) {
      planned.rounds = subset_of(slot) > 0 ? std::max(planned.rounds, ceil_div(counts[slot], subset_of(slot)))
                                           : planned.rounds;
    }
  }
}

std::vector<Subset> PassPlan::subsets(const PlannedTile& planned, std::int32_t round) const {
  std::vector<Subset> subsets(needs_.size());
  for (std::size_t slot = 0; slot < subsets.size(); ++slot) {
    const Need& need = needs_[slot];
    const bool scattered = kind(slot) == ParameterKind::kScatter;
    Subset& subset = subsets[slot];
    if (need.layered) {
      subset.layers = &*need.layered;
      for (std::int32_t texture = 0; texture < need.bound; ++texture) {
        subset.segments.push_back({.slab = texture});
      }
    } else if ((is_array(slot) && need.bound < need.whole) || (scattered && planned.rounds > 1)) {
      const std::vector<Segment> all = segments(slot, planned.footprints[slot]);
      const std::int64_t first = scattered ? std::int64_t{round} * need.bound : 0;
      subset.shut = first >= std::ssize(all);
      // The last segment fills any places that are left over.
      for (std::int64_t segment = first; segment < first + need.bound; ++segment) {
        subset.segments.push_back(all[std::min<std::size_t>(segment, all.size() - 1)]);
      }
    }
  }
  return subsets;
}

std::int32_t PassPlan::scatter_bindings(Route route) const {
  std::size_t bindings = 0;
  for (std::size_t slot = 0; slot < routes_.size(); ++slot) {
    if (kind(slot) != ParameterKind::kScatter) {
      continue;
    }
    if (needs_.empty()) {
      bindings += route == Route::kStorageBlock ? pass_.bindings[slot].allocation->slabs.size() : 0;
    } else if (route == (needs_[slot].layered ? Route::kImage : Route::kStorageBlock)) {
      bindings += static_cast<std::size_t>(needs_[slot].bound) * needs_[slot].planes;
    }
  }
  return static_cast<std::int32_t>(bindings);
}

Layout PassPlan::find_grid() const {
  const std::int32_t output = find_parameter(kernel_, ParameterKind::kOutput);
  return output >= 0 ? pass_.bindings[output].allocation->layout : stage_.bare_grid(target_, pass_.domain);
}

std::int32_t PassPlan::targets_per_launch(std::int32_t targets) const {
  const Route route = stage_.output_route(grid_.storage);
  const std::int32_t blocks = scatter_bindings(Route::kStorageBlock) + flags_;
  const std::int32_t images = scatter_bindings(Route::kImage);
  std::int32_t bindings = target_.limits.draw_buffers;
  if (route != Route::kDrawBuffer) {
    bindings = route == Route::kImage ? stage_limits_.images - images : stage_limits_.storage_blocks - blocks;
  }
  if (blocks + images > 0) {
    bindings = std::min(bindings, target_.limits.combined_outputs - blocks - images);
  }
  const std::int32_t output = needs_.empty() ? -1 : find_parameter(kernel_, ParameterKind::kOutput);
  const std::int32_t per_launch = std::max(0, bindings / (output < 0 ? 1 : needs_[output].bound));
  if (targets > per_launch && kernel_.scatters()) {
    throw DeviceError(
        fmt::format("a kernel that scatters must write all its outputs at once, and the device can "
                    "write only {} of its {}; split the kernel",
                    per_launch, targets));
  }
  return std::max(per_launch, 1);
}

bool PassPlan::for_each_launch(const LoopOptions& loops,
                               const std::function<bool(TileView&, const Variant&)>& launch) const {
  const std::int32_t targets = count_slabs(kernel_, pass_, ParameterKind::kOutput) / grid_.slab_count();
  const std::int32_t per_launch = targets_per_launch(targets);
  Schedule schedule = pass_.schedule;
  schedule.walk = std::min(schedule.walk > 0 ? schedule.walk : target_.tuning.walk, loops.max_walk);
  const std::int32_t masked_unroll =
      schedule.unroll > 0 ? std::min(schedule.unroll, kMaxUnroll) : target_.tuning.masked_unroll;
  for (const PlannedTile& planned : tiles_) {
    for (std::int32_t round = 0; round < planned.rounds; ++round) {
      const std::vector<Subset> bound = subsets(planned, round);
      TileView view(kernel_, pass_, grid_, routes_, target_.limits, planned.tile, bound);
      Variant variant = view.variant();
      stage_.arrange(target_, kernel_, schedule, view, variant.grid);
      variant.grid.guard = guard_;
      variant.grid.masked_unroll = static_cast<std::uint8_t>(std::max(loops.unroll, masked_unroll));
      variant.grid.shared_unroll = static_cast<std::uint8_t>(std::max(loops.unroll, 1));
      for (std::int32_t first = 0; first == 0 || first < targets; first += per_launch) {
        variant.grid.first_target = static_cast<std::uint16_t>(first);
        variant.grid.target_count = static_cast<std::uint16_t>(std::min(per_launch, targets - first));
        if (!launch(view, variant)) {
          return false;
        }
      }
    }
  }
  return true;
}

}  // namespace runnel::shader
