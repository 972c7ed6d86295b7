#pragma once

// The typed IR. Every rule of the language is settled here, so a backend only prints and runs.
//
// A kernel is a flat list of scalar instructions that computes one element. Vectors and structs are
// split into components and sub-kernels are inlined. An instruction's index names its value, which
// is visible from there to the end of the enclosing block. Only variables and arrays change.

#include <array>
#include <cstdint>
#include <runnel/signature.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/ir/operations.hpp"

namespace runnel::ir {

/// The last two exist only until passes/split_longs.hpp has run, which is the last step of compiling.
enum class Type : std::uint8_t { kVoid, kBool, kInt, kUint, kFloat, kDouble, kLong, kUlong };

/// The `component` of arithmetic on floats and doubles, as its kernel's attribute asks.
enum FloatMode : std::uint8_t {
  kDefaultFloats,
  kPreciseFloats,  ///< It is never contracted, and a comparison tells denormals apart.
  kFastFloats,     ///< A backend may regroup it, and use its driver's own functions.
};

/// The `bits` of a kIf that is seldom taken, and so must stay a branch.
inline constexpr std::uint64_t kRareBranch = 1;

/// The index of an instruction in Kernel::code.
using Value = std::int32_t;
inline constexpr Value kNone = -1;

/// The `slot` of kPosition and kExtent that means the launch itself, and not a parameter.
inline constexpr std::int32_t kDomain = -1;

/// What an atomic does with the old value. Only kCompareSwap, which stores a if the old value
/// equals b, looks at b. The type is kInt or kUint; kAdd, kMin and kMax also take floats and doubles.
///
/// On a scatter array, kCompareSwap also takes the bits of a float and the narrow numbers, and as a kDouble
/// the bits of any 64 that start at a component. kLoad takes any number, ignores a and b, which are kUint,
/// and clamps its position as kGather does.
enum class Atomic : std::uint8_t { kAdd, kMin, kMax, kAnd, kOr, kXor, kExchange, kCompareSwap, kLoad };

/// Set in the result of a kCompareSwap of a narrow number that stored nothing though the values were equal.
inline constexpr std::uint32_t kSpuriousFailure = 1U << 31;

/// What becomes of a kernel whose operator seems not to be associative, or whose scatters may race.
enum class Checks : std::uint8_t {
  kEnforced,
  kWaived,    ///< By `[unchecked]`: its author knows better.
  kAdvisory,  ///< It was saved in module format 1, and must go on working as it did.
};

inline constexpr int kMaxOperands = 6;

struct Instruction {
  Op op = Op::kConstant;
  Type type = Type::kVoid;  ///< Of the result.
  std::array<Value, kMaxOperands> args{kNone, kNone, kNone, kNone, kNone, kNone};
  std::int32_t slot = 0;
  std::int32_t component = 0;
  std::uint64_t bits = 0;  ///< A constant's value, or an Atomic.
  std::int32_t site = -1;  ///< Indexes Kernel::sites, if the source position is known.

  [[nodiscard]] std::span<const Value> operands() const {
    std::size_t count = 0;
    while (count < args.size() && args[count] != kNone) {
      ++count;
    }
    return {args.data(), count};
  }
};

struct Array {
  Type type = Type::kFloat;
  std::int32_t length = 0;
  bool shared = false;  ///< By the work group.

  [[nodiscard]] std::int64_t bytes() const { return std::int64_t{length} * (type == Type::kDouble ? 8 : 4); }
};

struct Site {
  std::string file;
  int line = 0;
};

/// A reduction's code is its operator: it reads the later operand as kInput of the input, the
/// earlier one as kInput of the accumulator, and gives kOutput to the accumulator.
///
/// A component is read and written as value_type(scalar). Stores to narrow integers keep the low
/// bits; see Half and Normalised for the others.
struct Kernel {
  Signature signature;
  std::vector<Instruction> code{};
  std::vector<Type> variables{};
  std::vector<Array> arrays{};
  std::vector<Site> sites{};
  /// Elements per work group, or 0 if it has none. A group is a box of the domain, numbered x first.
  std::int32_t group_size = 0;
  std::int32_t group_height = 1;  ///< Both are 1 in all that a backend gets.
  std::int32_t group_depth = 1;
  Checks checks = Checks::kEnforced;

  [[nodiscard]] bool has_multi_axis_groups() const { return group_height > 1 || group_depth > 1; }
  /// Along each axis, x first; all 1 without groups.
  [[nodiscard]] std::array<std::int32_t, 4> group_extents() const;
  /// A start for a rewrite: the signature, the groups and the checks.
  [[nodiscard]] Kernel without_code() const;

  [[nodiscard]] const Instruction& operator[](Value value) const { return code[value]; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return signature.parameters; }
  [[nodiscard]] bool contains(Op op) const;
  [[nodiscard]] bool contains(Op op, std::int32_t slot) const;
  [[nodiscard]] bool uses(Type type) const;
  [[nodiscard]] bool scatters() const { return contains(Op::kScatter) || contains(Op::kScatterAtomic); }
  /// By parameter: how many components the constants before it have. A launch's constants lie in that order.
  [[nodiscard]] std::vector<std::int32_t> first_constants() const;
};

/// The type in which kernels compute with a stored number.
[[nodiscard]] Type value_type(Scalar scalar);

[[nodiscard]] constexpr bool is_long(Type type) { return type == Type::kLong || type == Type::kUlong; }
[[nodiscard]] constexpr bool is_wide(Type type) { return type == Type::kDouble || is_long(type); }
[[nodiscard]] constexpr bool is_integer(Type type) {
  return type == Type::kInt || type == Type::kUint || is_long(type);
}
[[nodiscard]] constexpr bool is_unsigned(Type type) { return type == Type::kUint || type == Type::kUlong; }
[[nodiscard]] constexpr bool is_real(Type type) { return type == Type::kFloat || type == Type::kDouble; }

/// Whether an instruction's `slot` is a parameter.
[[nodiscard]] constexpr bool names_parameter(const Instruction& instruction) {
  return operation(instruction.op).slot == Slot::kParameter && instruction.slot != kDomain;
}

/// Whether an arithmetic operation takes operands of a type.
[[nodiscard]] bool takes(Op op, Type type);
/// The type of its result, given those of its first and last operands; kVoid if it has to be stated.
[[nodiscard]] Type result_type(Op op, Type first, Type last);

[[nodiscard]] std::string_view name_of(Type type);

/// Throws Error, naming the instruction, if the kernel breaks a rule of this file or of operations.def.
void validate(const Kernel& kernel);

/// A readable listing, one instruction per line.
[[nodiscard]] std::string dump(const Kernel& kernel);

}  // namespace runnel::ir
