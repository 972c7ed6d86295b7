#pragma once

// Complex numbers, as vectors of a real and an imaginary part.

#include "runtime/language/builtins/builtins.hpp"

namespace runnel::language {

[[nodiscard]] Values complex_product(ir::Builder& builder, std::span<const Values> operands);

/// It overflows or vanishes only if the result does. A divisor of zero gives infinities, and an infinite one
/// gives zeros.
[[nodiscard]] Values complex_quotient(ir::Builder& builder, std::span<const Values> operands);

[[nodiscard]] Values conjugate(ir::Builder& builder, std::span<const Values> operands);

}  // namespace runnel::language
