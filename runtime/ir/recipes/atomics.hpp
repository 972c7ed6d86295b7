#pragma once

#include <functional>

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

/// The operation that kAdd, kMin, kMax, kAnd, kOr or kXor applies.
[[nodiscard]] Op operation_of(Atomic atomic);

/// Replaces what is at the place of a kScatterAtomic or kArrayAtomic by `update` of it, and gives the old
/// value. It swaps until no other element has come between. `guess` is a first try at the old value, and of
/// the type that kCompareSwap takes there.
[[nodiscard]] Value update_by_swapping(Builder& builder, Instruction place, Value guess,
                                       const std::function<Value(Value)>& update, bool is_narrow = false);

}  // namespace runnel::ir
