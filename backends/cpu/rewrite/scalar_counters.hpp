#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::cpu {

/// A counter is the same in all lanes that are still in a loop, even if they leave it with different counts.
/// So the loop gets a scalar of its own, and what that indexes is one load in place of a gather:
///
///   i = 0; while (g[i] < v) i++;   becomes   k = 0; while (i = k, g[k] < v) k++;
[[nodiscard]] ir::Kernel with_scalar_counters(ir::Kernel kernel);

}  // namespace runnel::cpu
