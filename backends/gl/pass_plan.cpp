#include "backends/gl/pass_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "runtime/ir/repeatable.hpp"
#include "runtime/launch/queue/pass_kernel.hpp"

namespace runnel::gl {
namespace {

std::vector<bool> planes_in_use(const ir::Kernel& kernel, std::int32_t slot, const Layout& layout) {
  std::vector<bool> used(layout.planes.size());
  for (const ir::Instruction& instruction : kernel.code) {
    if (names_parameter(instruction) && instruction.slot == slot) {
      used[kernel.parameters()[slot].type.components[instruction.part].offset / kMaxTexelBytes] = true;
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

}  // namespace

PassPlan::PassPlan(const ir::Kernel& kernel, const Pass& pass, const Layout& grid,
                   std::span<const Route> routes, const Limits& limits, const PassRoom& room)
    : kernel_(kernel), pass_(pass), grid_(grid), routes_(routes), limits_(limits), room_(room) {
  bool in_pieces = false;
  for (std::size_t slot = 0; slot < routes.size(); ++slot) {
    const Allocation* allocation = pass.bindings[slot].allocation;
    in_pieces =
        in_pieces || (allocation != nullptr && !is_one_piece(allocation->layout, routes[slot], limits));
  }
  for (std::size_t slot = 0; in_pieces && slot < routes.size(); ++slot) {
    Need& need = needs_.emplace_back();
    if (const Binding& binding = pass.bindings[slot]; binding.allocation != nullptr) {
      need.used_planes = planes_in_use(kernel, static_cast<std::int32_t>(slot), binding.allocation->layout);
      need.planes =
          static_cast<std::int32_t>(std::count(need.used_planes.begin(), need.used_planes.end(), true));
      need.whole = static_cast<std::int32_t>(pieces(slot, whole_reach(binding)).size());
      narrows_ = narrows_ || (is_array(slot) && need.whole > 1);
    }
  }
  do {
    cut_parts();
  } while (in_pieces && stack_another());
  if (in_pieces) {
    cut_rounds();
  }
}

bool PassPlan::is_array(std::size_t slot) const {
  return kind(slot) == ParameterKind::kGather || kind(slot) == ParameterKind::kScatter;
}

std::vector<Piece> PassPlan::pieces(std::size_t slot, TexelRange range) const {
  std::vector<Piece> pieces;
  cut_pieces(pass_.bindings[slot].allocation->layout, routes_[slot], limits_, range, pieces);
  return pieces;
}

PassPlan::Part PassPlan::part_of(std::int32_t first_row, std::int32_t end_row) const {
  Part part{{.first_row = first_row, .end_row = end_row}};
  const TexelRange own = texels_in_rows(kernel_, grid_, first_row, end_row);
  if (narrows_) {
    part.reach = narrow_reach(kernel_, pass_, grid_, own);
    return part;
  }
  for (std::size_t slot = 0; slot < needs_.size(); ++slot) {
    part.reach.push_back(needs_[slot].whole > 0 ? plain_reach(kind(slot), pass_.bindings[slot], grid_, own)
                                                : TexelRange{});
  }
  return part;
}

PassPlan::Counts PassPlan::counts_of(const Part& part) const {
  Counts counts(needs_.size());
  for (std::size_t slot = 0; slot < counts.size(); ++slot) {
    if (const Need& need = needs_[slot]; need.stacked) {
      counts[slot] = need.stacked->textures();
    } else if (need.whole > 0) {
      counts[slot] = static_cast<std::int32_t>(pieces(slot, part.reach[slot]).size());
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
  std::int32_t blocks = room_.storage_blocks;
  std::int32_t outputs = room_.combined_outputs;
  bool scatters = false;
  for (std::size_t slot = 0; slot < counts.size(); ++slot) {
    const std::int32_t bindings = counts[slot] * needs_[slot].planes;
    blocks -= routes_[slot] == Route::kStorageBlock && !needs_[slot].stacked ? bindings : 0;
    outputs -= is_written(kind(slot)) ? bindings : 0;
    scatters = scatters || kind(slot) == ParameterKind::kScatter;
  }
  return scatters ? std::min(blocks, outputs) : 0;  // Without a scatter, outputs take turns.
}

bool PassPlan::gains_from_halving(const Counts& part, const Counts& first_row) const {
  // Every access to an array tests for each piece that is bound.
  for (std::size_t slot = 0; slot < part.size(); ++slot) {
    if (is_array(slot) && part[slot] > first_row[slot] + 1) {
      return true;
    }
  }
  return (samplers_for(part) > room_.samplers && samplers_for(first_row) <= room_.samplers) ||
         (spare_blocks(part) < 0 && spare_blocks(first_row) >= 0);
}

void PassPlan::cut_parts() {
  parts_.clear();
  for (Need& need : needs_) {
    need.bound = 0;
  }
  std::int64_t rows = room_.rows;
  for (std::int32_t row = 0; row < grid_.height;) {
    if (const TexelRange own = texels_in_rows(kernel_, grid_, row, row + 1); own.first == own.end) {
      ++row;  // It lies within a work group that starts earlier.
      continue;
    }
    const std::int64_t slab_end = std::int64_t{row / grid_.slab_height + 1} * grid_.slab_height;
    Part part =
        part_of(row, static_cast<std::int32_t>(std::min({slab_end, row + rows, std::int64_t{grid_.height}})));
    if (!needs_.empty()) {
      const Counts first_row = counts_of(part_of(row, row + 1));
      Counts counts = counts_of(part);
      rows = std::min(2 * rows, room_.rows);
      while (gains_from_halving(counts, first_row)) {
        rows = (part.chunk.end_row - row) / 2;
        part = part_of(row, static_cast<std::int32_t>(row + rows));
        counts = counts_of(part);
      }
      for (std::size_t slot = 0; slot < counts.size(); ++slot) {
        needs_[slot].bound = std::max(needs_[slot].bound, counts[slot]);
      }
    }
    row = part.chunk.end_row;
    parts_.push_back(std::move(part));
  }
}

bool PassPlan::stack_another() {
  // An array has the same number of pieces in every part, so that the parts share a shader.
  const bool lacks_samplers = std::ranges::any_of(parts_, [&](const Part& part) {
    Counts counts = counts_of(part);
    for (std::size_t slot = 0; slot < counts.size(); ++slot) {
      counts[slot] = is_array(slot) ? needs_[slot].bound : counts[slot];
    }
    return samplers_for(counts) > room_.samplers;
  });
  const bool lacks_blocks = spare_blocks(bound_counts()) < 0 && !ir::is_repeatable(kernel_);
  Need* best = nullptr;
  StackShape best_shape;
  std::int64_t best_saving = 0;
  for (std::int32_t slot = 0; slot < std::ssize(needs_); ++slot) {
    Need& need = needs_[slot];
    const bool by_words = kind(slot) == ParameterKind::kScatter;
    const bool helps =
        by_words ? lacks_blocks && room_.images && (room_.image_atomics || !takes_atomics(kernel_, slot))
                 : lacks_samplers && routes_[slot] == Route::kSampler;
    if (!helps || need.whole == 0 || need.stacked) {
      continue;
    }
    const StackShape shape = stack_shape(pass_.bindings[slot], by_words, limits_);
    if (const std::int64_t saving = std::int64_t{need.bound - shape.textures()} * need.planes;
        saving > best_saving) {
      best = &need;
      best_shape = shape;
      best_saving = saving;
    }
  }
  if (best != nullptr) {
    best->stacked = best_shape;
  }
  return best != nullptr;
}

void PassPlan::cut_rounds() {
  const auto window_of = [&](std::size_t slot) {
    return kind(slot) == ParameterKind::kScatter && !needs_[slot].stacked ? needs_[slot].bound : 0;
  };
  if (spare_blocks(bound_counts()) >= 0) {
    return;
  }
  const bool repeatable = ir::is_repeatable(kernel_);
  for (std::int32_t spare = spare_blocks(bound_counts()); spare < 0;) {
    std::size_t widest = 0;
    for (std::size_t slot = 0; slot < needs_.size(); ++slot) {
      widest = window_of(slot) > window_of(widest) ? slot : widest;
    }
    if (window_of(widest) <= 1) {
      break;
    }
    if (!repeatable) {
      throw DeviceError(fmt::format(
          "it scatters to {} storage blocks of '{}', which is {} more than the device can bind. "
          "It cannot take them in turn, because it depends on the order of its atomics; scatter to smaller "
          "views, or use the cpu backend",
          window_of(widest) * needs_[widest].planes, kernel_.parameters()[widest].name, -spare));
    }
    --needs_[widest].bound;
    spare += needs_[widest].planes;
  }
  for (Part& part : parts_) {
    const Counts counts = counts_of(part);
    for (std::size_t slot = 0; slot < counts.size(); ++slot) {
      part.rounds =
          window_of(slot) > 0 ? std::max(part.rounds, ceil_div(counts[slot], window_of(slot))) : part.rounds;
    }
  }
}

bool PassPlan::has_stacks() const {
  return std::ranges::any_of(needs_, [](const Need& need) { return need.stacked.has_value(); });
}

void PassPlan::fill_stacks(State& state) {
  if (has_stacks()) {
    state.order_passes();
  }
  for (std::size_t slot = 0; slot < needs_.size(); ++slot) {
    if (Need& need = needs_[slot]; need.stacked) {
      need.stack.emplace(state, *pass_.pool, *pass_.bindings[slot].allocation, *need.stacked,
                         need.used_planes);
    }
  }
}

void PassPlan::write_stacks_back() const {
  for (const Need& need : needs_) {
    if (need.stack) {
      need.stack->write_back();
    }
  }
}

std::vector<Window> PassPlan::windows(const Part& part, std::int32_t round) const {
  std::vector<Window> windows(needs_.size());
  for (std::size_t slot = 0; slot < windows.size(); ++slot) {
    const Need& need = needs_[slot];
    const bool scattered = kind(slot) == ParameterKind::kScatter;
    Window& window = windows[slot];
    if (need.stack) {
      window.stack = &*need.stack;
      for (std::int32_t texture = 0; texture < need.bound; ++texture) {
        window.pieces.push_back({.slab = texture});
      }
    } else if ((is_array(slot) && need.bound < need.whole) || (scattered && part.rounds > 1)) {
      const std::vector<Piece> all = pieces(slot, part.reach[slot]);
      const std::int64_t first = scattered ? std::int64_t{round} * need.bound : 0;
      window.shut = first >= std::ssize(all);
      // The last piece fills any places that are left over.
      for (std::int64_t piece = first; piece < first + need.bound; ++piece) {
        window.pieces.push_back(all[std::min<std::size_t>(piece, all.size() - 1)]);
      }
    }
  }
  return windows;
}

std::int32_t PassPlan::output_pieces() const {
  const std::int32_t output = needs_.empty() ? -1 : find_parameter(kernel_, ParameterKind::kOutput);
  return output < 0 ? 1 : needs_[output].bound;
}

std::int32_t PassPlan::scatter_bindings(Route route) const {
  std::size_t bindings = 0;
  for (std::size_t slot = 0; slot < routes_.size(); ++slot) {
    if (kind(slot) != ParameterKind::kScatter) {
      continue;
    }
    if (needs_.empty()) {
      bindings += route == Route::kStorageBlock ? pass_.bindings[slot].allocation->slabs.size() : 0;
    } else if (route == (needs_[slot].stacked ? Route::kImage : Route::kStorageBlock)) {
      bindings += static_cast<std::size_t>(needs_[slot].bound) * needs_[slot].planes;
    }
  }
  return static_cast<std::int32_t>(bindings);
}

}  // namespace runnel::gl
