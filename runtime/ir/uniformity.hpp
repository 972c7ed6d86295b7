#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// The first barrier or subgroup operation that some elements of a work group may reach without the others,
/// or kNone.
///
/// Inputs, atomics, shuffles, ballots and positions along the group's axes may differ within a group, and so
/// may all that is computed from them or stored under a condition on them. Only the group's number and its
/// first position do not. `aligned` says that groups start at multiples of their extents, so that a position
/// alone gives the number.
[[nodiscard]] Value first_divergent_barrier(const Kernel& kernel, bool aligned = true);

}  // namespace runnel::ir
