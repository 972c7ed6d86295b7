#include <fmt/format.h>

#include "runtime/language/parse/parser.hpp"

namespace runnel::language {

Expr* Parser::expression() {
  Expr* value = assignment();
  while (accept(",")) {
    value = checker_.comma(value, assignment());
  }
  return value;
}

Expr* Parser::assignment() {
  const Level level(*this);
  Expr* target = conditional();
  const BinaryOperator* op = find_compound_operator(peek().text);
  if (op == nullptr && !peek().is("=")) {
    return target;
  }
  take();
  return checker_.assign(op, target, assignment());
}

Expr* Parser::conditional() {
  Expr* test = binary(1);
  if (!accept("?")) {
    return test;
  }
  Expr* yes = expression();
  expect(":");
  const Level level(*this);
  return checker_.select(test, yes, conditional());
}

Expr* Parser::binary(int least_precedence) {
  Expr* left = unary();
  for (;;) {
    const BinaryOperator* op = find_binary_operator(peek().text);
    if (op == nullptr || op->precedence < least_precedence) {
      return left;
    }
    take();
    left = checker_.binary(*op, left, binary(op->precedence + 1));
  }
}

Expr* Parser::unary() {
  const Token& first = peek();
  if (first.is("*") || first.is("&")) {
    refuse_pointer();
  }
  if (accept("-") || accept("+") || accept("!") || accept("~")) {
    const Level level(*this);
    return checker_.unary(first, unary());
  }
  if (accept("++") || accept("--")) {
    const Level level(*this);
    return checker_.increment(first, unary(), false);
  }
  const bool constructor_follows =
      peek(2).is("(") || (peek(1).is("unsigned") && peek(3).is("(") && peek(2).is_word());
  if (!first.is("(") || !starts_type(1) || constructor_follows) {
    return postfix(primary());
  }
  const Level level(*this);
  take();
  const Type* type = specifiers().type;
  if (peek().is("*")) {
    refuse_pointer();
  }
  expect(")");
  if (type->is_number() && !type->is_scalar() && starts_list()) {  // OpenCL's (float4)(1, 2, 3, 4).
    std::vector<Expr*> list = arguments();
    return postfix(checker_.construct(type, std::move(list), since(first.location)));
  }
  Expr* value = unary();
  return checker_.cast(type, value, since(first.location));
}

bool Parser::starts_list() const {
  int depth = 0;
  for (std::size_t ahead = 0; peek().is("(") && next_ + ahead < tokens_.size(); ++ahead) {
    const Token& token = peek(ahead);
    depth +=
        static_cast<int>(token.is("(") || token.is("[")) - static_cast<int>(token.is(")") || token.is("]"));
    if (depth == 0 || (depth == 1 && token.is(","))) {
      return depth == 1;
    }
  }
  return false;
}

Expr* Parser::postfix(Expr* value) {
  for (;;) {
    if (accept(".")) {
      value = checker_.member(value, expect_name());
    } else if (peek().is("[")) {
      value = subscripts(value);
    } else if (peek().is("++") || peek().is("--")) {
      value = checker_.increment(take(), value, true);
    } else if (peek().is("->")) {
      refuse_pointer();
    } else {
      return value;
    }
  }
}

Expr* Parser::subscripts(Expr* base) {
  const bool is_grid = base->type->is(Type::Kind::kGrid);
  std::vector<Expr*> indices;
  do {
    expect("[");
    indices.push_back(expression());
    expect("]");
  } while (is_grid && indices[0]->type->is_scalar() && std::ssize(indices) < base->type->rank &&
           peek().is("["));
  const Location location = since(base->location);
  return is_grid ? checker_.gather(base, std::move(indices), location)
                 : checker_.subscript(base, indices[0], location);
}

std::vector<Expr*> Parser::arguments() {
  std::vector<Expr*> list;
  expect("(");
  for (bool more = !peek().is(")"); more; more = accept(",")) {
    list.push_back(assignment());
  }
  if (!accept(")")) {
    unexpected("',' or ')'");
  }
  return list;
}

Expr* Parser::primary() {
  const Token& first = peek();
  if (first.kind == TokenKind::kNumber || first.kind == TokenKind::kCharacter) {
    return checker_.literal(take());
  }
  if (first.kind == TokenKind::kString) {
    refuse(first.location, "kernels have no strings", "only printf and assert take one, as a format");
  }
  if (accept("(")) {
    Expr* value = expression();
    expect(")");
    if (value->kind != Expr::Kind::kVariable) {
      value->location = since(first.location);
    }
    return value;
  }
  if (accept("indexof")) {
    const bool bracketed = accept("(");
    Expr* stream = checker_.name(expect_name());
    if (bracketed) {
      expect(")");
    }
    return checker_.index_of(stream, since(first.location));
  }
  if (accept("sizeof")) {
    expect("(");
    const Type* type = starts_type() ? specifiers().type : expression()->type;
    expect(")");
    return checker_.size_of_type(type, since(first.location));
  }
  if (starts_type()) {
    const Type* type = base_type();
    std::vector<Expr*> list = arguments();
    return checker_.construct(type, std::move(list), since(first.location));
  }
  if (!first.is_word() || is_reserved_word(first.text)) {
    unexpected("an expression");
  }
  take();
  if (!peek().is("(")) {
    return checker_.name(first);
  }
  if (checker_.names_debugging_call(first.text)) {
    return debugging_call(first);
  }
  if (!checker_.check_callee(first)) {
    take();
    skip_past(")");
    return checker_.failure(since(first.location));
  }
  std::vector<Expr*> list = arguments();
  return checker_.call(first, std::move(list), since(first.location));
}

}  // namespace runnel::language
