#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/ir/ir.hpp"

namespace runnel::language {

struct BinaryOperator {
  enum class Family : std::uint8_t { kArithmetic, kBitwise, kShift, kComparison, kLogical };

  std::string_view spelling;
  int precedence = 0;  ///< From 1; higher binds tighter.
  Family family = Family::kArithmetic;
  ir::Op op = ir::Op::kAdd;
  bool swapped = false;  ///< `op` takes the right operand first.

  /// Applies it to whole numbers in 64 bits, with the IR's results where C has none.
  [[nodiscard]] std::int64_t fold(std::int64_t left, std::int64_t right) const;
};

/// Null if there is none.
[[nodiscard]] const BinaryOperator* find_binary_operator(std::string_view spelling);

/// The operator in a compound assignment such as `+=`, or null.
[[nodiscard]] const BinaryOperator* find_compound_operator(std::string_view spelling);

}  // namespace runnel::language
