#include "runtime/ir/passes/proven_bounds.hpp"

#include "runtime/ir/analysis/forecast.hpp"
#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/passes/simplify.hpp"

namespace runnel::ir {
namespace {

/// The `component` of a kDiv or kRem of kInt whose operands are not negative.
constexpr std::int32_t kNotNegative = 1;

/// The builder folds a cast to the same type away.
Instruction copy_of(Value value, const Instruction& replaced) {
  return {.op = Op::kBitcast, .type = replaced.type, .args = {value, kNone, kNone, kNone, kNone, kNone}};
}

void apply_ranges(const Kernel& kernel, const std::vector<Range>& ranges, Value at,
                  Instruction& instruction) {
  const Op op = instruction.op;
  if (names_array(op)) {
    const Range& index = ranges[instruction.operands().back()];
    instruction.component =
        index.low >= 0 && index.high < kernel.arrays[instruction.slot].length ? kInRange : 0;
    return;
  }
  if (!is_arithmetic(op) || instruction.operands().size() != 2 ||
      !is_integer(kernel[instruction.args[0]].type)) {
    return;
  }
  const Range& a = ranges[instruction.args[0]];
  const Range& b = ranges[instruction.args[1]];
  if (instruction.type == Type::kBool && ranges[at].is_point()) {
    instruction = {.op = Op::kConstant, .type = Type::kBool, .bits = ranges[at].low != 0 ? 1U : 0U};
  } else if ((op == Op::kMin || op == Op::kMax) && (a.high <= b.low || b.high <= a.low)) {
    const bool first_is_less = a.high <= b.low;
    instruction = copy_of(instruction.args[first_is_less == (op == Op::kMin) ? 0 : 1], instruction);
  } else if ((op == Op::kDiv || op == Op::kRem) && instruction.type == Type::kInt && a.low >= 0 &&
             b.low >= 0) {
    instruction.component = kNotNegative;
  }
}

}  // namespace

Kernel with_proven_bounds(Kernel kernel) {
  const std::vector<Range> ranges = ranges_in_any_launch(kernel);
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    apply_ranges(kernel, ranges, at, kernel.code[at]);
  }
  Kernel result = kernel.without_code();
  Builder b(result);
  inline_code(b, kernel, [&](const Instruction& instruction) -> std::optional<Value> {
    const bool divides = instruction.op == Op::kDiv || instruction.op == Op::kRem;
    if (!divides || instruction.type != Type::kInt || instruction.component != kNotNegative) {
      return std::nullopt;
    }
    const auto as_unsigned = [&](int operand) { return b.bitcast(Type::kUint, instruction.args[operand]); };
    const Value dividend = as_unsigned(0);
    return b.bitcast(Type::kInt, b.op(instruction.op, dividend, as_unsigned(1)));
  });
  remove_dead_code(result);
  return result;
}

}  // namespace runnel::ir
