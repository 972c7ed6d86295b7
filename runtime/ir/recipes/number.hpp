#pragma once

// Lets a recipe read as the formula that it builds: `select(x < 0, -x, x) * 2` emits four instructions.

#include <functional>
#include <span>
#include <vector>

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

/// A value with its builder. A C++ number beside one becomes a constant of its type.
struct Number {
  Builder* builder;
  Value value;

  [[nodiscard]] Type type() const { return builder->type_of(value); }
  [[nodiscard]] Number like(double number) const { return {builder, builder->number(type(), number)}; }
  [[nodiscard]] Number to(Type other) const { return {builder, builder->convert(other, value)}; }
  [[nodiscard]] Number bits_as(Type other) const { return {builder, builder->bitcast(other, value)}; }
  [[nodiscard]] Number apply(Op op, Value b = kNone, Value c = kNone) const {
    return {builder, builder->op(op, value, b, c)};
  }
};

// clang-format off
#define RUNNEL_NUMBER_OPERATOR(symbol, op)                                                   \
  inline Number operator symbol(Number a, Number b) { return a.apply(Op::op, b.value); }     \
  inline Number operator symbol(Number a, double b) { return a symbol a.like(b); }           \
  inline Number operator symbol(double a, Number b) { return b.like(a) symbol b; }
RUNNEL_NUMBER_OPERATOR(+, kAdd)
RUNNEL_NUMBER_OPERATOR(-, kSub)
RUNNEL_NUMBER_OPERATOR(*, kMul)
RUNNEL_NUMBER_OPERATOR(/, kDiv)
RUNNEL_NUMBER_OPERATOR(&, kAnd)
RUNNEL_NUMBER_OPERATOR(|, kOr)
RUNNEL_NUMBER_OPERATOR(^, kXor)
RUNNEL_NUMBER_OPERATOR(<<, kShl)
RUNNEL_NUMBER_OPERATOR(>>, kShr)
RUNNEL_NUMBER_OPERATOR(==, kEq)
RUNNEL_NUMBER_OPERATOR(!=, kNe)
RUNNEL_NUMBER_OPERATOR(<, kLt)
RUNNEL_NUMBER_OPERATOR(<=, kLe)
#undef RUNNEL_NUMBER_OPERATOR
// clang-format on

inline Number operator-(Number a) { return a.apply(Op::kNeg); }
inline Number operator~(Number a) { return a.apply(Op::kNot); }
inline Number abs(Number a) { return a.apply(Op::kAbs); }
inline Number sqrt(Number a) { return a.apply(Op::kSqrt); }
inline Number min(Number a, Number b) { return a.apply(Op::kMin, b.value); }
inline Number max(Number a, Number b) { return a.apply(Op::kMax, b.value); }
inline Number mul_add(Number a, Number b, Number c) { return a.apply(Op::kMulAdd, b.value, c.value); }
inline Number mul_add(Number a, double b, Number c) { return mul_add(a, a.like(b), c); }
inline Number select(Number condition, Number yes, Number no) {
  return condition.apply(Op::kSelect, yes.value, no.value);
}
inline Number select(Number condition, double yes, Number no) { return select(condition, no.like(yes), no); }
inline Number select(Number condition, Number yes, double no) { return select(condition, yes, yes.like(no)); }

using Numbers = std::vector<Number>;

/// `common`, or where a seldom true condition holds, what `rare` gives. Only there does its code run.
inline Numbers unless_rare(Number condition, Numbers common, const std::function<Numbers()>& rare) {
  Builder& b = *condition.builder;
  if (const std::optional<std::uint64_t> known = b.constant_bits(condition.value)) {
    return *known != 0 ? rare() : common;
  }
  std::vector<std::int32_t> variables;
  for (const Number& number : common) {
    b.store(variables.emplace_back(b.variable(number.type())), number.value);
  }
  b.begin_rare_if(condition.value);
  const Numbers replacements = rare();
  for (std::size_t i = 0; i < variables.size(); ++i) {
    b.store(variables[i], replacements[i].value);
  }
  b.end_if();
  for (std::size_t i = 0; i < variables.size(); ++i) {
    common[i].value = b.load(variables[i]);
  }
  return common;
}

}  // namespace runnel::ir
