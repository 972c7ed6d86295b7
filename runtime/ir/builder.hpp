#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Appends instructions to a kernel. On the way it folds constants, reuses equal pure values and
/// forwards stores to loads, so a call may return an earlier value and add nothing.
class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(kernel), blocks_(1) {}

  [[nodiscard]] Kernel& kernel() { return kernel_; }
  [[nodiscard]] Type type_of(Value value) const { return kernel_[value].type; }
  /// The bits of a value that is known to be constant.
  [[nodiscard]] std::optional<std::uint64_t> constant_bits(Value value) const;

  /// How many blocks are open.
  [[nodiscard]] std::size_t depth() const { return blocks_.size() - 1; }
  /// A measure of the time spent so far, which counts what was folded away too.
  [[nodiscard]] std::size_t steps() const { return steps_; }

  /// Later instructions that name no site of their own get this one.
  void set_site(std::int32_t site) { site_ = site; }

  /// Likewise for later arithmetic on floats.
  void set_float_mode(FloatMode mode) { float_mode_ = mode; }
  [[nodiscard]] FloatMode float_mode() const { return float_mode_; }
  /// The last block marker, or kNone. All that has been defined since is still visible.
  [[nodiscard]] Value block_start() const { return blocks_.back().start; }

  /// Any instruction, block markers included. Returns kNone if it has no result.
  Value emit(Instruction instruction);
  Value emit(Op op, Type type, std::int32_t slot, std::int32_t component, std::span<const Value> operands);
  Value emit(Op op, Type type, std::int32_t slot = 0, std::int32_t component = 0,
             std::initializer_list<Value> operands = {}) {
    return emit(op, type, slot, component, std::span(operands.begin(), operands.size()));
  }

  Value constant(Type type, std::uint64_t bits);
  /// `number` converted to `type`.
  Value number(Type type, double number);
  Value boolean(bool value) { return constant(Type::kBool, value ? 1 : 0); }
  Value integer(std::int32_t value) { return constant(Type::kInt, static_cast<std::uint32_t>(value)); }
  Value word(std::uint32_t value) { return constant(Type::kUint, value); }
  Value real(float value) { return number(Type::kFloat, value); }

  /// An arithmetic operation whose type follows from its operands: all but kConvert and kBitcast.
  Value op(Op op, Value a, Value b = kNone, Value c = kNone);
  Value convert(Type type, Value value) { return emit(Op::kConvert, type, 0, 0, {value}); }
  Value bitcast(Type type, Value value) { return emit(Op::kBitcast, type, 0, 0, {value}); }
  Value add(Value a, Value b) { return op(Op::kAdd, a, b); }
  Value sub(Value a, Value b) { return op(Op::kSub, a, b); }
  Value mul(Value a, Value b) { return op(Op::kMul, a, b); }
  Value less(Value a, Value b) { return op(Op::kLt, a, b); }
  Value equal(Value a, Value b) { return op(Op::kEq, a, b); }
  Value both(Value a, Value b) { return op(Op::kAnd, a, b); }
  Value either(Value a, Value b) { return op(Op::kOr, a, b); }
  Value select(Value condition, Value yes, Value no) { return op(Op::kSelect, condition, yes, no); }
  Value clamp(Value value, Value low, Value high) { return op(Op::kMin, op(Op::kMax, value, low), high); }

  std::int32_t variable(Type type);
  Value load(std::int32_t variable) { return emit(Op::kLoad, kernel_.variables[variable], variable); }
  void store(std::int32_t variable, Value value) { emit(Op::kStore, Type::kVoid, variable, 0, {value}); }

  void begin_if(Value condition) { emit(Op::kIf, Type::kVoid, 0, 0, {condition}); }
  void begin_rare_if(Value condition) {
    emit({.op = Op::kIf, .args = {condition, kNone, kNone, kNone, kNone, kNone}, .bits = kRareBranch});
  }
  void begin_else() { emit(Op::kElse, Type::kVoid); }
  void end_if() { emit(Op::kEndIf, Type::kVoid); }
  void begin_loop() { emit(Op::kLoop, Type::kVoid); }
  /// A loop that stores to no variable but these, so the others keep their known values.
  void begin_loop(std::span<const std::int32_t> stored);
  void loop_while(Value condition) { emit(Op::kWhile, Type::kVoid, 0, 0, {condition}); }
  void end_loop() { emit(Op::kEndLoop, Type::kVoid); }

 private:
  struct SameComputation {
    std::size_t operator()(const Instruction& instruction) const;
    bool operator()(const Instruction& a, const Instruction& b) const;
  };

  struct Known {
    Value value = kNone;
    Value since = 0;  ///< The length of the code when it became known.
  };

  /// What must be restored or forgotten when a block ends.
  struct Block {
    Value horizon = 0;  ///< What became known before this does not hold inside.
    std::vector<Value> pure_values{};
    std::vector<std::pair<std::int32_t, Known>> overwritten{};  ///< Earlier entries of `known_`.
    std::vector<std::int32_t> stored{};
    Value start = kNone;
  };

  Value append(const Instruction& instruction);
  Value emit_pure(const Instruction& instruction);
  Value emit_load(const Instruction& instruction);
  void emit_store(const Instruction& instruction);
  /// A variable's present value, or kNone.
  [[nodiscard]] Value known(std::int32_t variable) const;
  void remember(std::int32_t variable, Value value);
  /// Drops what the innermost block defined, and returns the variables that it stored to.
  std::vector<std::int32_t> leave_block();

  Kernel& kernel_;
  std::int32_t site_ = -1;
  FloatMode float_mode_ = kDefaultFloats;
  std::unordered_map<Instruction, Value, SameComputation, SameComputation> available_;
  std::vector<Known> known_;  ///< By variable.
  std::vector<Block> blocks_;
  std::size_t steps_ = 0;
};

}  // namespace runnel::ir
