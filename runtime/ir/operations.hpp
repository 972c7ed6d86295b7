#pragma once

// What operations.def says about each operation. Code asks for a trait, or switches without a `default` over
// ArithmeticOp, FunctionOp or NonArithmeticOp. So a new row does not compile until each such switch handles
// it.

#include <array>
#include <cstdint>
#include <string_view>

namespace runnel::ir {

enum class Op : std::uint8_t {
#define ARITHMETIC(op, number, ...) op = (number),
#define FUNCTION(op, number, ...) op = (number),
#define NON_ARITHMETIC(op, number, ...) op = (number),
#include "runtime/ir/operations.def"
};

/// The results of these and of FunctionOp depend on their operands alone, and `evaluate` computes them.
enum class ArithmeticOp : std::uint8_t {
#define ARITHMETIC(op, number, ...) op = (number),
#include "runtime/ir/operations.def"
};

enum class FunctionOp : std::uint8_t {
#define FUNCTION(op, number, ...) op = (number),
#include "runtime/ir/operations.def"
};

enum class NonArithmeticOp : std::uint8_t {
#define NON_ARITHMETIC(op, number, ...) op = (number),
#include "runtime/ir/operations.def"
};

enum Trait : std::uint16_t {
  kArithmetic = 1 << 0,
  kPure = 1 << 1,       ///< It has no effect, and gives the same value wherever it stands.
  kRemovable = 1 << 2,  ///< It has no effect, but must stay where it is.
  kCommutes = 1 << 3,
  kCommutesOnIntegers = 1 << 4,
  kWritesParameter = 1 << 5,
  kMarker = 1 << 6,      ///< It opens, divides or closes a block.
  kDiverges = 1 << 7,    ///< Elements may get different values from equal operands.
  kWholeGroup = 1 << 8,  ///< Every element of the work group must get to it.
  kSubgroup = 1 << 9,
  kFree = 1 << 10,       ///< It takes no instruction of a machine.
  kSlow = 1 << 11,       ///< It takes about a dozen.
  kMovesData = 1 << 12,  ///< It is cheap to compile, but as slow to run.
  kFunction = 1 << 13,
};

/// The types of an arithmetic operation's operands. kBits are integers and bools; kWide have 64 bits.
enum class Takes : std::uint8_t { kAnything, kNumbers, kBits, kIntegers, kUints, kWide, kReals, kFloats };

/// The type of its result. kChosen is that of its last operand, and kStated any that it also takes.
enum class Gives : std::uint8_t { kSame, kTruth, kAnInt, kAWord, kChosen, kStated };

/// What an instruction's `slot` numbers.
enum class Slot : std::uint8_t { kUnused, kParameter, kVariable, kArray, kTarget };

struct Operation {
  std::string_view name;
  unsigned traits = 0;
  Slot slot = Slot::kUnused;
  int operands = 0;  ///< These three describe arithmetic.
  Takes takes = Takes::kAnything;
  Gives gives = Gives::kSame;
};

/// By number. One that no row has is nameless.
inline constexpr auto kOperations = [] {
  std::array<Operation, 128> table{};
#define ARITHMETIC(op, number, name, operands, takes, gives, traits) \
  table[number] = {name, kArithmetic | kPure | (traits), Slot::kUnused, operands, Takes::takes, Gives::gives};
#define FUNCTION(op, number, name, operands) \
  table[number] = {name, kArithmetic | kPure | kSlow | kFunction, Slot::kUnused, operands, Takes::kReals};
#define NON_ARITHMETIC(op, number, name, slot, traits) table[number] = {name, traits, Slot::slot};
#include "runtime/ir/operations.def"
  return table;
}();

[[nodiscard]] constexpr const Operation& operation(Op op) {
  return kOperations[static_cast<std::size_t>(op)];
}
[[nodiscard]] constexpr std::string_view name_of(Op op) { return operation(op).name; }
[[nodiscard]] constexpr bool has(Op op, Trait trait) { return (operation(op).traits & trait) != 0; }
[[nodiscard]] constexpr bool is_arithmetic(Op op) { return has(op, kArithmetic); }
[[nodiscard]] constexpr bool is_pure(Op op) { return has(op, kPure); }
[[nodiscard]] constexpr bool names_variable(Op op) { return operation(op).slot == Slot::kVariable; }
[[nodiscard]] constexpr bool names_array(Op op) { return operation(op).slot == Slot::kArray; }

}  // namespace runnel::ir
