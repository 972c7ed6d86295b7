#pragma once

#include "runtime/ir/ir.hpp"
#include "runtime/ir/recipes/reals.hpp"

namespace runnel::ir {

/// How a device's own arithmetic falls short of the IR's.
struct FloatTraits {
  MulAdd mul_add = MulAdd::kUnfused;
  bool divides_exactly = false;
  bool compares_denormals = false;
  /// Its trunc of a large double is right, and a double that rounds to zero keeps its sign.
  bool rounds_doubles = false;
  /// It has exp, log and the like for floats, which kFastFloats then keeps.
  bool has_fast_functions = false;
  /// The backend turns each FunctionOp into a call, so they all stay.
  bool calls_functions = false;
};

/// Builds each FunctionOp from plain arithmetic, and makes up for what the device lacks. So all backends
/// share one algorithm and one bound on its error. No kFma is left, and kMulAdd only if it is fused.
[[nodiscard]] Kernel with_functions_expanded(const Kernel& kernel, const FloatTraits& device);

}  // namespace runnel::ir
