#include "runtime/language/condition.hpp"

#include <fmt/core.h>

#include "runtime/language/limits.hpp"
#include "runtime/language/literal.hpp"
#include "runtime/language/operators.hpp"

namespace runnel::language {
namespace {

class Evaluator {
 public:
  Evaluator(std::span<const Token> tokens, const Macros& macros, Diagnostics& diagnostics)
      : rest_(tokens), macros_(macros), diagnostics_(diagnostics) {}

  std::optional<bool> run() {
    const std::int64_t value = conditional(0);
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

  std::int64_t conditional(int depth) {
    const std::int64_t condition = binary(1, depth);
    if (!valid_ || !accept("?")) {
      return condition;
    }
    const std::int64_t yes = conditional(depth + 1);
    expect(":");
    const std::int64_t no = conditional(depth + 1);
    return condition != 0 ? yes : no;
  }

  std::int64_t binary(int least, int depth) {
    std::int64_t left = unary(depth);
    while (valid_ && !rest_.empty()) {
      const BinaryOperator* op = find_binary_operator(rest_.front().text);
      if (op == nullptr || op->precedence < least) {
        break;
      }
      take();
      left = op->fold(left, binary(op->precedence + 1, depth));
    }
    return left;
  }

  std::int64_t unary(int depth) {
    const Token token = take();
    if (!valid_) {
      return 0;
    }
    if (depth > kMaxNesting) {
      diagnostics_.fatal(token.location,
                         fmt::format("this condition is nested more than {} deep", kMaxNesting));
    }
    if (token.is("(")) {
      const std::int64_t value = conditional(depth + 1);
      expect(")");
      return value;
    }
    if (token.is("-") || token.is("+")) {
      return find_binary_operator(token.text)->fold(0, unary(depth + 1));
    }
    if (token.is("!") || token.is("~")) {
      const std::int64_t value = unary(depth + 1);
      return token.is("~") ? ~value : value == 0;
    }
    if (token.is("defined")) {
      return defined();
    }
    if (token.is_word()) {
      return token.is("true");
    }
    const std::optional<Literal> literal = read_literal(token);
    valid_ = literal && literal->kind <= Literal::Kind::kUnsigned;
    return literal ? static_cast<std::int64_t>(literal->integer) : 0;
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
