#pragma once

// C's exponentials and logarithms, and the functions that rest on them. None has a branch.

#include "runtime/ir/recipes/reals.hpp"

namespace runnel::ir {

[[nodiscard]] Number exp(Number x);
[[nodiscard]] Number exp2(Number x);
[[nodiscard]] Number expm1(Number x);
[[nodiscard]] Number log(Number x);
[[nodiscard]] Number log2(Number x);
[[nodiscard]] Number log10(Number x);
[[nodiscard]] Number log1p(Number x);
[[nodiscard]] Number sinh(Number x);
[[nodiscard]] Number cosh(Number x);
[[nodiscard]] Number tanh(Number x);
[[nodiscard]] Number pow(Number x, Number y, MulAdd device);
[[nodiscard]] Number cbrt(Number x, MulAdd device);
[[nodiscard]] Number erf(Number x, MulAdd device);
[[nodiscard]] Number erfc(Number x, MulAdd device);

}  // namespace runnel::ir
