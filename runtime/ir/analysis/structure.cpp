#include "runtime/ir/analysis/structure.hpp"

#include <algorithm>

#include "runtime/ir/evaluate.hpp"

namespace runnel::ir {
namespace {

constexpr int kExpressionDepth = 4;

/// The value of an expression of constants and of loads of `counter` that stand in `[first, last)`.
struct CounterExpression {
  const Kernel& kernel;
  std::int32_t counter;
  Value first;
  Value last;

  [[nodiscard]] std::optional<std::uint64_t> at(std::uint64_t count, Value value,
                                                int depth = kExpressionDepth) const {
    const Instruction& source = kernel[value];
    if (source.op == Op::kConstant) {
      return source.bits;
    }
    if (source.op == Op::kLoad && source.slot == counter && value >= first && value < last) {
      return count;
    }
    if (!is_arithmetic(source.op) || depth == 0) {
      return std::nullopt;
    }
    std::array<std::uint64_t, 3> bits{};
    for (std::size_t i = 0; i < source.operands().size(); ++i) {
      const std::optional<std::uint64_t> operand = at(count, source.args[i], depth - 1);
      if (!operand) {
        return std::nullopt;
      }
      bits[i] = *operand;
    }
    return evaluate(source.op, source.type, kernel[source.args[0]].type, bits[0], bits[1], bits[2]);
  }
};

/// The first variable that an expression loads, or -1.
std::int32_t first_variable(const Kernel& kernel, Value value, int depth = kExpressionDepth) {
  const Instruction& source = kernel[value];
  if (source.op == Op::kLoad) {
    return source.slot;
  }
  if (is_arithmetic(source.op) && depth > 0) {
    for (const Value operand : source.operands()) {
      if (const std::int32_t variable = first_variable(kernel, operand, depth - 1); variable >= 0) {
        return variable;
      }
    }
  }
  return -1;
}

}  // namespace

Structure::Structure(const Kernel& kernel) : kernel_(kernel), links_(kernel.code.size()) {
  Value block = kNone;
  for (Value at = 0; at < static_cast<Value>(kernel.code.size()); ++at) {
    links_[at].parent = block;
    const Op op = kernel[at].op;
    if (op == Op::kIf || op == Op::kLoop) {
      block = at;
    } else if (op == Op::kElse || op == Op::kWhile) {
      links_[block].middle = at;
    } else if (op == Op::kEndIf || op == Op::kEndLoop) {
      Links& links = links_[block];
      links.end = at;
      links.middle = links.middle == kNone ? at : links.middle;
      block = links.parent;
    }
  }
}

bool Structure::holds(Value block, Op op) const {
  return std::any_of(kernel_.code.begin() + block + 1, kernel_.code.begin() + end(block),
                     [op](const Instruction& instruction) { return instruction.op == op; });
}

std::vector<std::int32_t> Structure::stored_in(Value block) const {
  std::vector<std::int32_t> variables;
  for (Value at = block; at < end(block); ++at) {
    if (kernel_[at].op == Op::kStore) {
      variables.push_back(kernel_[at].slot);
    }
  }
  std::sort(variables.begin(), variables.end());
  variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
  return variables;
}

Value Structure::last_store(std::int32_t variable, Value before) const {
  if (stores_.empty()) {
    for (Value at = 0; at < static_cast<Value>(kernel_.code.size()); ++at) {
      if (kernel_[at].op == Op::kStore) {
        stores_.emplace_back(kernel_[at].slot, at);
      }
    }
    std::ranges::sort(stores_);
  }
  const auto next = std::ranges::lower_bound(stores_, std::pair(variable, before));
  return next != stores_.begin() && (next - 1)->first == variable ? (next - 1)->second : kNone;
}

Value Structure::start_value(Value loop, std::int32_t variable) const {
  for (Value inner = loop;; inner = parent(inner)) {
    const Value block = parent(inner);
    const bool in_if = block != kNone && kernel_[block].op == Op::kIf;
    const Value arm = in_if && middle(block) < inner ? middle(block) : block;
    if (const Value store = last_store(variable, inner); store > arm) {
      return parent(store) == block ? kernel_[store].args[0] : kNone;
    }
    if (!in_if) {
      return kNone;
    }
  }
}

Value Structure::only_step(Value loop, std::int32_t counter) const {
  Value step = kNone;
  for (Value at = loop; at < end(loop); ++at) {
    if (kernel_[at].op == Op::kStore && kernel_[at].slot == counter) {
      if (step != kNone || parent(at) != loop) {
        return kNone;
      }
      step = at;
    }
  }
  return step;
}

std::optional<TripCount> Structure::count_until_false(Value loop, Value test, std::int64_t limit,
                                                      int depth) const {
  const Instruction& condition = kernel_[test];
  if (condition.op == Op::kAnd && depth > 0) {
    for (const Value term : condition.operands()) {
      if (const std::optional<TripCount> count = count_until_false(loop, term, limit, depth - 1)) {
        return TripCount{count->most, false};
      }
    }
    return std::nullopt;
  }
  if (condition.op == Op::kConstant) {
    return condition.bits == 0 ? std::optional(TripCount{0, true}) : std::nullopt;
  }
  const std::int32_t counter = first_variable(kernel_, test);
  const Value step = counter < 0 ? kNone : only_step(loop, counter);
  const Value start = step == kNone ? kNone : start_value(loop, counter);
  if (start == kNone || kernel_[start].op != Op::kConstant) {
    return std::nullopt;
  }
  const CounterExpression expression{kernel_, counter, loop, step};
  std::optional<std::uint64_t> count = kernel_[start].bits;
  for (std::int64_t trips = 0; count && trips <= limit; ++trips) {
    const std::optional<std::uint64_t> goes_on = expression.at(*count, test);
    if (!goes_on) {
      break;
    }
    if (*goes_on == 0) {
      return TripCount{trips, true};
    }
    count = expression.at(*count, kernel_[step].args[0]);
  }
  return std::nullopt;
}

std::optional<TripCount> Structure::trip_count(Value loop, std::int64_t limit) const {
  return count_until_false(loop, condition(loop), limit, kExpressionDepth);
}

std::optional<std::int64_t> Structure::loop_passes(std::int64_t limit, int passes_to_leave) const {
  std::int64_t total = 0;
  std::vector<std::int64_t> entries{1};  // How often the code of each open loop runs.
  for (Value at = 0; at < static_cast<Value>(kernel_.code.size()); ++at) {
    if (kernel_[at].op == Op::kEndLoop) {
      entries.pop_back();
    } else if (kernel_[at].op == Op::kLoop) {
      const std::optional<TripCount> count = trip_count(at, limit);
      if (!count) {
        return std::nullopt;
      }
      entries.push_back(entries.back() * (count->most + passes_to_leave));
      total += entries.back();
      if (total > limit) {
        return std::nullopt;
      }
    }
  }
  return total;
}

std::int64_t cost(const Kernel& kernel, Value begin, Value end) {
  constexpr std::int64_t kFunctionCost = 12;
  std::int64_t total = 0;
  for (Value at = begin; at < end; ++at) {
    const Op op = kernel[at].op;
    if (!has(op, kFree)) {
      total += has(op, kSlow) ? kFunctionCost : 1;
    }
  }
  return total;
}

}  // namespace runnel::ir
