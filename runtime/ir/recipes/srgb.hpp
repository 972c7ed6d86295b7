#pragma once

// The sRGB curve, by polynomials, since a driver's `pow` is neither quick nor accurate.

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

/// For a kFloat in [0, 1]. The relative error is under 3e-6, and 0 and 1 are exact.
[[nodiscard]] Value srgb_to_linear(Builder& builder, Value stored);
/// The reverse, after clamping to [0, 1]. NaN gives 0.
[[nodiscard]] Value linear_to_srgb(Builder& builder, Value linear);

}  // namespace runnel::ir
