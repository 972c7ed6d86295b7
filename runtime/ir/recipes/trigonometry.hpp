#pragma once

#include "runtime/ir/recipes/reals.hpp"

namespace runnel::ir {

/// An angle as a kInt of quarter turns, and the sine and cosine of what is left.
struct Angle {
  Number quarters;
  Number sine;
  Number cosine;
};

/// For any size. Huge angles take a branch of their own.
[[nodiscard]] Angle reduce_angle(Number x, MulAdd device);
[[nodiscard]] Number sin(const Angle& angle);
[[nodiscard]] Number cos(const Angle& angle);
[[nodiscard]] Number tan(const Angle& angle);

[[nodiscard]] Number atan2(Number y, Number x);
[[nodiscard]] Number asin(Number x);
[[nodiscard]] Number acos(Number x);

}  // namespace runnel::ir
