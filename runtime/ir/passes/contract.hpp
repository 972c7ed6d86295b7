#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Joins a product to the one sum that uses it. A sum of two products stays, so that it is 0 if they cancel.
///
///   a * b - c   becomes   mul_add(a, b, -c)
[[nodiscard]] Kernel contracted(const Kernel& kernel);

}  // namespace runnel::ir
