#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Computes a float index of the form `own x + whole number` in integers, where backends can see that
/// neighbouring elements read neighbouring places. The whole number counts up to 2^30 either way.
///
///   a[index(float(x) + offset)]   becomes   a[x + int(offset)]
[[nodiscard]] Kernel with_integer_indices(const Kernel& kernel);

}  // namespace runnel::ir
