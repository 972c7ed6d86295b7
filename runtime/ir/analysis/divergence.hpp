#pragma once

// How elements that run side by side can differ from each other.
//
//   %0 = position x         stride 1
//   %1 = mul %0, 4          stride 4
//   %2 = uniform n          stride 0: uniform
//   %3 = gather a %1        no stride
//   if (lt %3, %2)          diverges, so a store inside needs a mask if its variable is read later

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/ir/analysis/dependences.hpp"
#include "runtime/ir/analysis/structure.hpp"

namespace runnel::ir {

/// For the lanes of a vector or a texel: neighbours along x, within one work group. What is said of them
/// holds for those that are active. A variable is either uniform throughout or not at all. The kernel must
/// outlive this.
class Divergence {
 public:
  /// One lane alone never diverges.
  explicit Divergence(const Kernel& kernel, bool several_lanes = true);

  [[nodiscard]] const Structure& structure() const { return structure_; }

  /// By how much a value grows from each lane to the next, if that is a constant.
  [[nodiscard]] std::optional<std::int32_t> stride(Value value) const { return strides_[value]; }
  [[nodiscard]] bool is_uniform(Value value) const { return strides_[value] == 0; }
  [[nodiscard]] bool is_uniform_variable(std::int32_t variable) const { return !varying_[variable]; }

  /// Whether the lanes can disagree about the condition of a kIf or kLoop.
  [[nodiscard]] bool diverges(Value block) const { return !is_uniform(structure_.condition(block)); }
  /// Whether a lane that skips this kStore can still need the variable's old value.
  [[nodiscard]] bool needs_mask(Value store) const;

 private:
  void find_varying_variables();
  [[nodiscard]] std::optional<std::int32_t> own_stride(const Instruction& instruction) const;
  [[nodiscard]] std::optional<std::int32_t> find_stride(const Instruction& instruction) const;

  const Kernel& kernel_;
  Structure structure_;
  Liveness liveness_;
  std::vector<std::optional<std::int32_t>> strides_;
  std::vector<bool> varying_;
};

/// The first barrier or subgroup operation that some elements of a work group may get to without the others,
/// or kNone. `aligned` says that groups start at multiples of their extents, so that a position alone gives
/// the group's number.
[[nodiscard]] Value first_divergent_barrier(const Kernel& kernel, bool aligned = true);

}  // namespace runnel::ir
