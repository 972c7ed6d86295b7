#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// The same kernel after folding, forwarding, short unrolling and the removal of dead code. An
/// output that is always written no longer has a kInput.
[[nodiscard]] Kernel simplify(const Kernel& kernel);

/// Removes the instructions, variables and arrays that no effect depends on.
void remove_dead_code(Kernel& kernel);

}  // namespace runnel::ir
