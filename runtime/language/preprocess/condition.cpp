#include "runtime/language/preprocess/condition.hpp"

#include <fmt/format.h>

#include "runtime/language/source/limits.hpp"
#include "runtime/language/source/literal.hpp"
#include "runtime/language/source/operators.hpp"

namespace runnel::language {
namespace {

/// As C's intmax_t or uintmax_t.
struct Whole {
  std::int64_t value = 0;
  bool is_unsigned = false;
};

Whole combine(const BinaryOperator& op, Whole left, Whole right) {
  using enum BinaryOperator::Family;
  const bool is_unsigned = left.is_unsigned || (right.is_unsigned && op.family != kShift);
  const auto a = static_cast<std::uint64_t>(left.value);
  const auto b = static_cast<std::uint64_t>(right.value);
  if (is_unsigned && op.family == kComparison) {
    return {op.fold(left.value ^ INT64_MIN, right.value ^ INT64_MIN)};
  }
  if (is_unsigned && op.op == ir::Op::kShr) {
    return {static_cast<std::int64_t>(a >> (b % 64)), true};
  }
  if (is_unsigned && b != 0 && (op.op == ir::Op::kDiv || op.op == ir::Op::kRem)) {
    return {static_cast<std::int64_t>(op.op == ir::Op::kDiv ? a / b : a % b), true};
  }
  return {op.fold(left.value, right.value), is_unsigned && op.family != kLogical};
}

class Evaluator {
 public:
  Evaluator(std::span<const Token> tokens, const Macros& macros, Diagnostics& diagnostics)
      : rest_(tokens), macros_(macros), diagnostics_(diagnostics) {}

  std::optional<bool> run() {
    const std::int64_t value = conditional(0).value;
    return valid_ && rest_.empty() ? std::optional(value != 0) : std::nullopt;
  }

 private:
  Token take() {
    if (rest_.empty()) {
      valid_ = false;
      return {};
    }
    const Token token = rest_.front();
    rest_ = rest_.subspan(1);
    return token;
  }

  bool accept(std::string_view spelling) {
    return !rest_.empty() && rest_.front().is(spelling) && take().is(spelling);
  }
  void expect(std::string_view spelling) { valid_ = accept(spelling) && valid_; }

  Whole conditional(int depth) {
    const Whole condition = binary(1, depth);
    if (!valid_ || !accept("?")) {
      return condition;
    }
    const Whole yes = conditional(depth + 1);
    expect(":");
    const Whole no = conditional(depth + 1);
    return {condition.value != 0 ? yes.value : no.value, yes.is_unsigned || no.is_unsigned};
  }

  Whole binary(int least, int depth) {
    Whole left = unary(depth);
    while (valid_ && !rest_.empty()) {
      const BinaryOperator* op = find_binary_operator(rest_.front().text);
      if (op == nullptr || op->precedence < least) {
        break;
      }
      take();
      left = combine(*op, left, binary(op->precedence + 1, depth));
    }
    return left;
  }

  Whole unary(int depth) {
    const Token token = take();
    if (!valid_) {
      return {};
    }
    if (depth > kMaxNesting) {
      diagnostics_.fatal(token.location,
                         fmt::format("this condition is nested more than {} deep", kMaxNesting));
    }
    if (token.is("(")) {
      const Whole value = conditional(depth + 1);
      expect(")");
      return value;
    }
    if (token.is("-") || token.is("+")) {
      return combine(*find_binary_operator(token.text), {}, unary(depth + 1));
    }
    if (token.is("!") || token.is("~")) {
      const Whole operand = unary(depth + 1);
      return token.is("~") ? Whole{~operand.value, operand.is_unsigned} : Whole{operand.value == 0};
    }
    if (token.is("defined")) {
      return {defined()};
    }
    if (token.is_word()) {
      return {token.is("true")};
    }
    const std::optional<Literal> literal = read_literal(token);
    valid_ = literal && literal->kind <= Literal::Kind::kUnsigned;
    if (!literal) {
      return {};
    }
    const auto value = static_cast<std::int64_t>(literal->integer);
    return {value,
            literal->kind == Literal::Kind::kUnsigned || (value < 0 && token.kind == TokenKind::kNumber)};
  }

  bool defined() {
    const bool bracketed = accept("(");
    const Token name = take();
    valid_ = valid_ && name.is_word() && (!bracketed || accept(")"));
    return macros_.defined(name.text);
  }

  std::span<const Token> rest_;
  const Macros& macros_;
  Diagnostics& diagnostics_;
  bool valid_ = true;
};

}  // namespace

std::optional<bool> evaluate_condition(std::span<const Token> tokens, Macros& macros,
                                       Diagnostics& diagnostics) {
  std::vector<Token> guarded(tokens.begin(), tokens.end());
  for (std::size_t i = 1; i < guarded.size(); ++i) {
    guarded[i].unexpandable =
        guarded[i - 1].is("defined") || (i > 1 && guarded[i - 1].is("(") && guarded[i - 2].is("defined"));
  }
  std::vector<Token> expanded;
  macros.expand(guarded, expanded);
  return Evaluator(expanded, macros, diagnostics).run();
}

}  // namespace runnel::language
