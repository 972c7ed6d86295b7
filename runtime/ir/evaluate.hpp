#pragma once

#include <cstdint>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// The result of an arithmetic operation on constants, all as Instruction::bits.
/// `operand` is the type of `a`. Neither type is a long.
[[nodiscard]] std::uint64_t evaluate(Op op, Type result, Type operand, std::uint64_t a, std::uint64_t b = 0,
                                     std::uint64_t c = 0);

/// The number that a constant stands for. A double holds every one exactly.
[[nodiscard]] double to_number(Type type, std::uint64_t bits);

/// The constant that kConvert makes of a double.
[[nodiscard]] std::uint64_t from_number(Type type, double number);

}  // namespace runnel::ir
