#pragma once

// 64-bit integers from 32-bit words. Nothing here has a loop or a branch.

#include "runtime/ir/recipes/number.hpp"

namespace runnel::ir {

/// A 64-bit integer as two kUint.
struct Words {
  Number low;
  Number high;
};

/// An arithmetic operation on longs of a type, which gives one.
[[nodiscard]] Words long_result(Op op, Type type, Words a, Words b);
/// kEq, kNe, kLt or kLe.
[[nodiscard]] Number long_comparison(Op op, Type type, Words a, Words b);
/// As kConvert.
[[nodiscard]] Words to_long(Type type, Number x);
[[nodiscard]] Number from_long(Type type, Words x, Type to);

}  // namespace runnel::ir
