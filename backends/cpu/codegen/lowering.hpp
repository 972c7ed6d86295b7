#pragma once

#include "backends/cpu/machine.hpp"
#include "runtime/ir/ir.hpp"

namespace runnel::cpu {

/// With only what the code generator knows. Maths functions are expanded in place, unless there are so many
/// that LLVM would take seconds over them. Those become calls.
[[nodiscard]] ir::Kernel lowered_for(const Machine& machine, const ir::Kernel& kernel);

/// One FunctionOp, expanded. Its operands are the components of the one input.
[[nodiscard]] ir::Kernel recipe_for(const ir::Instruction& call, bool has_fma);

}  // namespace runnel::cpu
