#pragma once

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

/// A simpler value equal to an arithmetic instruction, or kNone. May reorder its operands.
///
/// Float operations are never regrouped. Integer sums take the form `base + constant`, so that
/// neighbouring indices show what they share.
[[nodiscard]] Value fold(Builder& builder, Instruction& instruction);

struct Offset {
  Value base = kNone;  ///< kNone for a constant.
  std::int32_t constant = 0;
};

/// An integer as `base + constant`.
[[nodiscard]] Offset split_offset(const Kernel& kernel, Value value);

struct Multiple {
  Value base = kNone;
  std::int32_t factor = 1;
};

/// An integer, or kNone, as `base * factor`.
[[nodiscard]] Multiple split_factor(const Kernel& kernel, Value value);

/// How many low bits of an integer are known to be zero.
[[nodiscard]] int known_trailing_zeros(const Kernel& kernel, Value value);

}  // namespace runnel::ir
