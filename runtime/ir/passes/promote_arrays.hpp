#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Turns each private array that is only indexed by constants into variables, as unrolled loops
/// allow. Returns whether there was one.
bool promote_arrays(Kernel& kernel);

}  // namespace runnel::ir
