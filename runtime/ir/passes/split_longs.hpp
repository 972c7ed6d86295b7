#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Turns each kLong and kUlong into two kUint, which is how streams hold them too. In the source, `component`
/// counts a parameter's 64-bit integers once; in the result it counts their words.
///
///   r = a + b   becomes   r.low = a.low + b.low; r.high = a.high + b.high + (r.low < a.low)
///
/// An atomic works on each word if `works_by_words` allows and its result is not used. Any other must be of a
/// scatter array, and becomes a kCompareSwap of kDouble.
[[nodiscard]] Kernel split_longs(Kernel kernel);

[[nodiscard]] constexpr bool works_by_words(Atomic atomic) {
  return atomic == Atomic::kAdd || atomic == Atomic::kAnd || atomic == Atomic::kOr || atomic == Atomic::kXor;
}

}  // namespace runnel::ir
