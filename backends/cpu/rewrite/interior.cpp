#include "backends/cpu/rewrite/interior.hpp"

#include <algorithm>
#include <map>

#include "backends/cpu/codegen/access.hpp"
#include "runtime/ir/analysis/structure.hpp"
#include "runtime/ir/passes/replace.hpp"
#include "runtime/ir/recipes/number.hpp"

namespace runnel::cpu {
namespace {

using ir::Builder;
using ir::Instruction;
using ir::Number;
using ir::Op;
using ir::Type;
using ir::Value;

/// Copies a value that follows from the position and the constants, with another x.
class Substitution {
 public:
  Substitution(Builder& target, Value x) : target_(target), x_(x) {}

  Value copy(const ir::Kernel& source, Value value) {
    if (const auto known = copies_.find(value); known != copies_.end()) {
      return known->second;
    }
    Instruction instruction = source[value];
    instruction.site = -1;
    for (Value& operand : instruction.args) {
      operand = operand == ir::kNone ? ir::kNone : copy(source, operand);
    }
    return copies_[value] =
               instruction.op == Op::kPosition && instruction.component == 0 ? x_ : target_.emit(instruction);
  }

 private:
  Builder& target_;
  Value x_;
  std::map<Value, Value> copies_;
};

class InteriorFinder {
 public:
  std::optional<Interior> run(const ir::Kernel& kernel) {
    bounds_.signature = kernel.signature;
    ir::Kernel inner =
        ir::with_replacements(kernel, [this](Builder& b, const Instruction& instruction, Value) {
          b_ = &b;
          return rewrite(instruction);
        });
    if (!marks_gather_) {
      return std::nullopt;
    }
    guard_.emit(Op::kOutput, Type::kVoid, 0, 0, {first_.to(Type::kInt).value});
    guard_.emit(Op::kOutput, Type::kVoid, 0, 1, {select(end_ < 0, 0, end_).to(Type::kInt).value});
    return Interior{std::move(inner), std::move(bounds_)};
  }

 private:
  /// By how much a value of the new kernel grows with x, if it is otherwise the same for the whole row.
  std::optional<std::int64_t> slope(Value value) {
    while (std::ssize(slopes_) <= value) {
      slopes_.push_back(find_slope(b_->kernel()[static_cast<Value>(slopes_.size())]));
    }
    return slopes_[value];
  }

  [[nodiscard]] std::optional<std::int64_t> find_slope(const Instruction& step) const {
    constexpr std::int64_t kSteepest = 1 << 16;
    const Op op = step.op;
    if (!ir::is_arithmetic(op)) {
      const bool is_given =
          op == Op::kConstant || op == Op::kUniform || op == Op::kPosition || op == Op::kExtent;
      return is_given ? std::optional<std::int64_t>(op == Op::kPosition && step.component == 0)
                      : std::nullopt;
    }
    if (std::ranges::all_of(step.operands(), [&](Value operand) { return slopes_[operand] == 0; })) {
      return 0;
    }
    const std::optional<std::int64_t> a = slopes_[step.args[0]];
    const std::optional<std::int64_t> b = slopes_[step.operands().back()];
    const std::optional<std::uint64_t> by = b_->constant_bits(step.operands().back());
    std::optional<std::int64_t> result;
    if (!a || !b || !ir::is_integer(step.type)) {
      return result;
    }
    if (op == Op::kAdd || op == Op::kSub) {
      result = op == Op::kAdd ? *a + *b : *a - *b;
    } else if (op == Op::kBitcast) {
      result = a;
    } else if (by && (op == Op::kMul || op == Op::kShl)) {
      result = *a * (op == Op::kMul ? static_cast<std::int32_t>(*by) : std::int64_t{1} << *by % 32);
    }
    return result && *result != 0 && std::abs(*result) <= kSteepest ? result : std::nullopt;
  }

  /// As a signed number that does not wrap.
  Number at_zero(Value value) {
    return Number{&guard_, at_zero_.copy(b_->kernel(), value)}.bits_as(Type::kInt).to(Type::kDouble);
  }

  /// Narrows the interior to where `start + rise * x` is not negative.
  void assume(Number start, std::int64_t rise) {
    const auto size = static_cast<double>(std::abs(rise));
    if (rise > 0) {
      const Number least = (-start / size).apply(Op::kCeil);
      first_ = select(first_ < least, least, first_);
    } else {
      const Number end = rise < 0 ? (start / size).apply(Op::kFloor) + 1 : select(start < 0, 0, end_);
      end_ = select(end < end_, end, end_);
    }
  }

  /// That `a + gap <= b`, in the order of their type.
  void assume_order(Value a, Value b, int gap) {
    const std::int64_t rise_a = slope(a).value_or(0);
    const std::int64_t rise_b = slope(b).value_or(0);
    if (const bool is_unsigned = b_->type_of(a) == Type::kUint; is_unsigned || rise_a != 0) {
      assume(at_zero(a) - (is_unsigned ? 0 : INT32_MIN), rise_a);
    }
    if (rise_b != 0) {
      assume(INT32_MAX - at_zero(b), -rise_b);
    }
    assume(at_zero(b) - at_zero(a) - gap, rise_b - rise_a);
  }

  /// Of two integers of which one moves with x. A small constant marks the start of a row, and all else its
  /// end.
  Value comparison(Op op, Value a, Value b) {
    constexpr std::int32_t kNearStart = 32;
    const bool first_moves = slope(a) != 0;
    const std::optional<std::uint64_t> fixed = b_->constant_bits(first_moves ? b : a);
    const bool marks_start = fixed && static_cast<std::int32_t>(*fixed) < kNearStart;
    const bool first_is_less = first_moves != marks_start;
    const bool may_be_equal = op == (first_is_less ? Op::kLe : Op::kLt);
    first_is_less ? assume_order(a, b, may_be_equal ? 0 : 1) : assume_order(b, a, may_be_equal ? 0 : 1);
    return b_->boolean(op == Op::kNe || (op != Op::kEq && first_is_less));
  }

  /// The remainder, while the quotient is the one in the middle of the row.
  Value remainder(Value a, Value divisor) {
    const Value middle = b_->op(Op::kShr, b_->emit(Op::kExtent, Type::kInt, ir::kDomain), b_->integer(1));
    const Value quotient = b_->op(Op::kDiv, Substitution(*b_, middle).copy(b_->kernel(), a), divisor);
    const Value rest = b_->sub(a, b_->mul(quotient, divisor));
    const Value zero = b_->constant(b_->type_of(a), 0);
    assume_order(zero, a, 0);
    assume_order(zero, b_->sub(a, rest), 0);
    assume_order(zero, rest, 0);
    assume_order(rest, divisor, 1);
    assume_order(rest, a, 0);
    return rest;
  }

  std::optional<Value> gather(Instruction read) {
    const std::int64_t rise = slope(read.args[0]).value_or(0);
    if (rise <= 0) {
      return std::nullopt;
    }
    const auto limit = [&](Op op) {
      return Number{&guard_, guard_.emit(op, Type::kInt, read.slot)}.to(Type::kDouble);
    };
    assume(at_zero(read.args[0]) - limit(Op::kTargetValue), rise);
    assume(limit(Op::kExtent) - at_zero(read.args[0]) - 1, -rise);
    marks_gather_ = true;
    read.bits = kInsideRow;
    return b_->emit(read);
  }

  std::optional<Value> rewrite(const Instruction& step) {
    constexpr std::uint64_t kLongPeriod = 64;
    if (step.op == Op::kGather) {
      return gather(step);
    }
    if (!ir::is_arithmetic(step.op) || step.operands().size() > 2 ||
        !ir::is_integer(b_->type_of(step.args[0]))) {
      return std::nullopt;
    }
    const Value a = step.args[0];
    const Value b = step.op == Op::kAbs ? b_->constant(step.type, 0) : step.operands().back();
    const bool first_moves = slope(a) > 0 && slope(b) == 0;
    if (!first_moves && !(slope(a) == 0 && slope(b) > 0)) {
      return std::nullopt;
    }
    const Value moving = first_moves ? a : b;
    const Value fixed = first_moves ? b : a;
    if (step.type == Type::kBool) {
      return comparison(step.op, a, b);
    }
    if (step.op == Op::kMin || step.op == Op::kMax || step.op == Op::kAbs) {
      step.op == Op::kMin ? assume_order(moving, fixed, 0) : assume_order(fixed, moving, 0);
      return moving;
    }
    const bool wraps =
        step.op == Op::kRem && first_moves && b_->constant_bits(b).value_or(kLongPeriod) >= kLongPeriod;
    return wraps ? std::optional(remainder(a, b)) : std::nullopt;
  }

  Builder* b_ = nullptr;
  std::vector<std::optional<std::int64_t>> slopes_;
  bool marks_gather_ = false;
  ir::Kernel bounds_;
  Builder guard_{bounds_};
  Substitution at_zero_{guard_, guard_.integer(0)};
  Number first_{&guard_, guard_.number(Type::kDouble, 0)};
  Number end_ = first_.like(INT32_MAX);
};

}  // namespace

std::optional<Interior> find_interior(const ir::Kernel& kernel) {
  constexpr std::int64_t kMostRepeatedCost = 2000;
  return kernel.contains(Op::kGather) && ir::cost(kernel) <= kMostRepeatedCost ? InteriorFinder().run(kernel)
                                                                               : std::nullopt;
}

}  // namespace runnel::cpu
