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

namespace runnel::ir {

enum class Type : std::uint8_t { kVoid, kBool, kInt, kUint, kFloat, kDouble };

/// The index of an instruction in Kernel::code.
using Value = std::int32_t;
inline constexpr Value kNone = -1;

/// The `slot` of kPosition and kExtent that means the launch itself, and not a parameter.
inline constexpr std::int32_t kDomain = -1;

// Operands are written a, b, c. They share one type unless an entry says otherwise. No operation
// traps or is undefined. Integers have 32 bits and wrap. Axis 0 is x, the fastest.
enum class Op : std::uint8_t {
  kConstant,  ///< `bits`, zero-extended. A bool is 0 or 1.

  kAdd,
  kSub,
  kMul,
  kDiv,      ///< Integers truncate; a / 0 is 0, and INT_MIN / -1 is INT_MIN.
  kRem,      ///< Has the sign of a. Integers: a - a / b * b. Floats: C's fmod, exact on whole numbers.
  kMulHigh,  ///< The upper half of the 64-bit product of two kUint.
  kNeg,
  kAbs,
  kMin,  ///< If one operand is NaN, the other.
  kMax,

  kAnd,  ///< These four take integers or bools.
  kOr,
  kXor,
  kNot,
  kShl,  ///< Counts modulo 32.
  kShr,  ///< Counts modulo 32. A kInt keeps its sign.

  kEq,  ///< These four give kBool.
  kNe,
  kLt,
  kLe,
  kSelect,  ///< a ? b : c, where a is kBool.

  kConvert,  ///< As in C, except that float to integer saturates, and NaN gives 0.
  kBitcast,  ///< Between kInt, kUint and kFloat.
  kIndex,    ///< The kInt that a kFloat gather index means: floor(a + 0.25), then as kConvert.

  kFloor,  ///< These take kFloat or kDouble.
  kCeil,
  kTrunc,
  kSqrt,
  kRsqrt,
  kIsNan,  ///< Gives kBool.
  kIsInf,  ///< Gives kBool.

  kExp,  ///< These take kFloat only, and mean what C's functions do, to a backend's precision.
  kExp2,
  kLog,
  kLog2,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAtan2,
  kPow,

  // Reads of parameter `slot`, component `part`. They see the data from before the launch.
  kUniform,   ///< A constant.
  kInput,     ///< This element of an input; or the old value of an output or an accumulator.
  kGather,    ///< One kInt operand per axis of the parameter's rank, each clamped to the view.
  kPosition,  ///< kInt: this element's place along axis `part` of kDomain or of a stream parameter.
  kExtent,    ///< kInt: the extent of axis `part` of kDomain or of a stream or array parameter.
  kLocalId,   ///< kInt: this element's number in its work group; or, in a tiled one, its place along axis
              ///< `part` - 1.

  // Writes of parameter `slot`, component `part`.
  kOutput,         ///< a is this element's new value. Outside all blocks, once for each component.
  kScatter,        ///< a, then one kInt per axis. A position outside the view is dropped.
  kScatterAtomic,  ///< a, b, then the position. Gives the old value, or 0 outside the view.
  kPush,           ///< a is a component of the next element of a vout; its last component appends it.
  kDiscard,        ///< If a, all outputs keep their old values. Outside all blocks, at most once.

  // Variable or array `slot`. Variables and private arrays start as zeros, shared arrays undefined.
  kLoad,
  kStore,        ///< a
  kArrayLoad,    ///< At kInt a, clamped.
  kArrayStore,   ///< a at kInt b; dropped if out of range.
  kArrayAtomic,  ///< a, b at kInt c of a shared array. Gives the old value, or 0 out of range.
  kBarrier,      ///< Waits for the group, all of which must get here, and shows it the shared stores.

  // Blocks: `kIf ... [kElse ...] kEndIf` and `kLoop ... kWhile ... kEndLoop`.
  kIf,  ///< a
  kElse,
  kEndIf,
  kLoop,
  kWhile,  ///< Leaves the loop unless a. A loop's only exit: exactly one, directly inside it.
  kEndLoop,

  // Saved tuning files know a kernel by its operations' numbers, so new ones go here.
  kPopCount,         ///< The number of set bits in a kUint.
  kSubgroupBarrier,  ///< As kBarrier, but it need only wait for the subgroup; see subgroups.hpp.
  kShuffle,          ///< The a, no kBool, of the subgroup's element at kInt b, which is in range.
  kBallot,           ///< kUint: bit i is the kBool a of the subgroup's element i.
                     ///< The whole group must get to each of these three.
  /// As kGather, of a scatter array: the data from before the launch, under this element's own writes. A
  /// store that is computed from it at the same place is one atomic step. No backend gets it; see
  /// scatter_plan.hpp.
  kScatterRead,

  // Only a backend's own lowering makes these; it also gives `slot` and `part` their meaning.
  kTargetValue,   ///< Has no effect, and depends on its operands alone.
  kTargetEffect,  ///< Is never moved, merged or removed.
};

/// What an atomic does with the old value. Only kCompareSwap, which stores a if the old value
/// equals b, looks at b. The type is kInt or kUint.
///
/// On a scatter array, kCompareSwap also takes the bits of a float and the narrow numbers. kLoad takes any
/// number, ignores a and b, which are kUint, and clamps its position as kGather does.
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
  std::int32_t part = 0;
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

  [[nodiscard]] bool has_tiled_groups() const { return group_height > 1 || group_depth > 1; }
  /// Along each axis, x first; all 1 without groups.
  [[nodiscard]] std::array<std::int32_t, 4> group_extents() const;
  /// A start for a rewrite: the signature, the groups and the checks.
  [[nodiscard]] Kernel without_code() const;

  [[nodiscard]] const Instruction& operator[](Value value) const { return code[value]; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return signature.parameters; }
  [[nodiscard]] bool contains(Op op) const;
  [[nodiscard]] bool contains(Op op, std::int32_t slot) const;
  [[nodiscard]] bool uses(Type type) const;
};

/// The type in which kernels compute with a stored number.
[[nodiscard]] Type value_type(Scalar scalar);

[[nodiscard]] constexpr bool is_integer(Type type) { return type == Type::kInt || type == Type::kUint; }
[[nodiscard]] constexpr bool is_real(Type type) { return type == Type::kFloat || type == Type::kDouble; }

/// Whether the result is a function of the operands alone, which `evaluate` can compute.
[[nodiscard]] constexpr bool is_arithmetic(Op op) {
  return (op > Op::kConstant && op <= Op::kPow) || op == Op::kPopCount;
}

/// Whether the instruction gives the same value wherever it stands, and has no effect.
[[nodiscard]] constexpr bool is_pure(Op op) {
  return op <= Op::kLocalId || op == Op::kPopCount || op == Op::kTargetValue;
}

[[nodiscard]] std::string_view name_of(Op op);
[[nodiscard]] std::string_view name_of(Type type);

/// Throws Error, naming the instruction, if the kernel breaks a rule stated in this file.
void validate(const Kernel& kernel);

/// A readable listing, one instruction per line.
[[nodiscard]] std::string dump(const Kernel& kernel);

}  // namespace runnel::ir
