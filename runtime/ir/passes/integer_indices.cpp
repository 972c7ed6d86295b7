#include "runtime/ir/passes/integer_indices.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/ir/analysis/implications.hpp"
#include "runtime/ir/evaluate.hpp"
#include "runtime/ir/passes/inliner.hpp"

namespace runnel::ir {
namespace {

constexpr float kMaxOffset = 1 << 30;
constexpr double kMaxConstantOffset = 1 << 23;
constexpr int kTermDepth = 6;

/// Knows which floats never have a fractional part. They may still be infinite or NaN.
class Wholeness {
 public:
  explicit Wholeness(const Kernel& kernel) {
    Implications fractions(kernel.variables.size());
    for (const Instruction& store : kernel.code) {
      const auto passes_on = [&](std::int32_t loaded) {
        fractions.add_rule(loaded, store.slot);
        return true;
      };
      if (store.op == Op::kStore && !is_whole(kernel, store.args[0], passes_on, kTermDepth)) {
        fractions.assume(store.slot);
      }
    }
    fractional_ = fractions.solve();
  }

  /// `kernel` may be any that numbers its variables as the first did.
  [[nodiscard]] bool holds(const Kernel& kernel, Value value) const {
    return is_whole(
        kernel, value, [&](std::int32_t loaded) { return !fractional_[loaded]; }, kTermDepth);
  }

 private:
  template <typename OfVariable>
  static bool is_whole(const Kernel& kernel, Value value, const OfVariable& of_variable, int depth) {
    const Instruction& source = kernel[value];
    const auto all_hold = [&](std::span<const Value> operands) {
      return depth > 0 && std::all_of(operands.begin(), operands.end(),
                                      [&](Value v) { return is_whole(kernel, v, of_variable, depth - 1); });
    };
    switch (source.op) {
      case Op::kConstant:
        return to_number(source.type, source.bits) == std::floor(to_number(source.type, source.bits));
      case Op::kLoad:
        return of_variable(source.slot);
      case Op::kConvert:
        return !is_real(kernel[source.args[0]].type);
      case Op::kFloor:
      case Op::kCeil:
      case Op::kTrunc:
        return true;
      case Op::kAdd:
      case Op::kSub:
      case Op::kMul:
      case Op::kMulAdd:
      case Op::kNeg:
      case Op::kAbs:
      case Op::kMin:
      case Op::kMax:
        return all_hold(source.operands());
      default:
        return false;
    }
  }

  std::vector<bool> fractional_;  ///< By variable.
};

/// The kInt that equals a sum of the element's x, small constants and at most `offsets` other whole
/// numbers; or kNone.
Value as_integer(Builder& b, const Wholeness& whole, Value sum, int offsets, int depth) {
  const Instruction source = b.kernel()[sum];
  if (source.op == Op::kConvert) {
    const Instruction& converted = b.kernel()[source.args[0]];
    return converted.op == Op::kPosition && converted.component == 0 ? source.args[0] : kNone;
  }
  if ((source.op != Op::kAdd && source.op != Op::kSub) || depth == 0) {
    return kNone;
  }
  for (int side = 0; side < (source.op == Op::kAdd ? 2 : 1); ++side) {
    const Value term = source.args[1 - side];
    const std::optional<std::uint64_t> bits = b.constant_bits(term);
    const int left =
        offsets - (bits && std::fabs(to_number(Type::kFloat, *bits)) <= kMaxConstantOffset ? 0 : 1);
    const Value rest = left >= 0 && whole.holds(b.kernel(), term)
                           ? as_integer(b, whole, source.args[side], left, depth - 1)
                           : kNone;
    if (rest != kNone) {
      // NaN becomes the lowest offset, and so still reads the first element.
      const Value offset = b.clamp(source.op == Op::kSub ? b.op(Op::kNeg, term) : term, b.real(-kMaxOffset),
                                   b.real(kMaxOffset));
      return b.add(rest, b.convert(Type::kInt, offset));
    }
  }
  return kNone;
}

}  // namespace

Kernel with_integer_indices(const Kernel& kernel) {
  if (!kernel.contains(Op::kIndex)) {
    return kernel;
  }
  const Wholeness whole(kernel);
  Kernel result = kernel.without_code();
  Builder b(result);
  inline_code(b, kernel, [&](Instruction gather) -> std::optional<Value> {
    if (gather.op != Op::kGather || result[gather.args[0]].op != Op::kIndex) {
      return std::nullopt;
    }
    const Value index = as_integer(b, whole, result[gather.args[0]].args[0], 1, kTermDepth);
    gather.args[0] = index == kNone ? gather.args[0] : index;
    return b.emit(gather);
  });
  return result;
}

}  // namespace runnel::ir
