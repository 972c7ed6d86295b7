#pragma once

// Backends know only work groups that run along x. A kernel whose groups have two or three axes runs over a
// domain in which each group is laid out as one such run:
//
//   0 1 | 4 5
//   2 3 | 6 7     runs as     0 1 2 3 | 4 5 6 7

#include "runtime/ir/ir.hpp"
#include "runtime/stream/box.hpp"

namespace runnel {

/// What the rewritten kernel runs over. The groups must divide `domain`.
[[nodiscard]] Coordinates flat_group_domain(const ir::Kernel& kernel, Coordinates domain);

/// The same work with groups along x. Inputs become gathers, and outputs scatters, of `rank` axes.
/// The kernel reads no position but the domain's, and no extent.
[[nodiscard]] ir::Kernel with_flat_groups(const ir::Kernel& kernel, int rank);

}  // namespace runnel
