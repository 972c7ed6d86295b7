#pragma once

// Away from the ends of a row, tests of x always come out one way. So a second copy of the kernel does
// without:
//
//   a[x > 0 ? x - 1 : x] + a[(x + 1) % w]   becomes   a[x - 1] + a[x + 1]   for x from 1 up to w - 1

#include <optional>

#include "runtime/ir/ir.hpp"

namespace runnel::cpu {

struct Interior {
  /// It gives the same as the original between the bounds. Its gathers along x are marked kInsideRow.
  ir::Kernel kernel;
  /// Its two kOutput are the first x at which that holds and the first beyond, given y, z and w.
  ir::Kernel bounds;
};

/// Nothing if the kernel has no such edges, or is too large to compile twice. Both kernels may take kExtent
/// of the domain's x, and the end and the start of a view's x as kExtent and kTargetValue.
[[nodiscard]] std::optional<Interior> find_interior(const ir::Kernel& kernel);

}  // namespace runnel::cpu
