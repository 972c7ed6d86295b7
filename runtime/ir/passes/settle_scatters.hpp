#pragma once

// Carries out a ScatterPlan, which leaves no kScatterRead.
//
//   %1 = scatter_read g %i          seen = load g[i]
//   %2 = add %1 %mass         ->    do { old = seen; seen = compare_swap(g[i], old, old + mass) }
//   scatter g %2 %i                 while (seen != old)

#include <functional>

#include "runtime/ir/analysis/scatter_plan.hpp"
#include "runtime/ir/builder.hpp"

namespace runnel::ir {

/// The atomic that applies an integer operation, if there is one. That of kSub needs its operand negated.
[[nodiscard]] std::optional<Atomic> atomic_for(Op op);

/// How a kernel gets at what a scatter array held before the launch.
struct OldScatterValues {
  /// The gather parameter that has them.
  std::function<std::int32_t(std::int32_t slot)> gather_slot;
  std::function<Value(Builder&, std::int32_t slot, std::int32_t axis)> extent;
};

/// The kernel's scatter arrays hold raw numbers, as those of a pass kernel do.
[[nodiscard]] Kernel settle_scatters(const Kernel& kernel, const ScatterPlan& plan,
                                     const OldScatterValues& old_values);

}  // namespace runnel::ir
