#pragma once

#include "backends/cpu/codegen/function.hpp"

namespace runnel::cpu {

/// An ArithmeticOp of a kernel, on operands that are all scalars or all vectors.
[[nodiscard]] Term write_arithmetic(Function& f, const ir::Kernel& kernel, const ir::Instruction& instruction,
                                    const Terms& operands);

/// kMin or kMax of numbers of a type.
[[nodiscard]] Term write_extreme(Function& f, ir::Op op, ir::Type type, const Term& a, const Term& b);

}  // namespace runnel::cpu
