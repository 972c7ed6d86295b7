// printf and assert, the only places for strings.

#include "runtime/language/parse/parser.hpp"

namespace runnel::language {

Expr* Parser::formatted_text(const Location& start) {
  if (peek().kind != TokenKind::kString) {
    unexpected("a format in quotes");
  }
  const Location first = peek().location;
  std::string format;
  while (peek().kind == TokenKind::kString) {
    format += unquote(take().text);
  }
  const Location whole = since(first);
  std::vector<Expr*> list;
  while (accept(",")) {
    list.push_back(assignment());
  }
  return checker_.print(format, whole, std::move(list), since(start));
}

Expr* Parser::asserted_condition(const Location& start) {
  const std::size_t first = next_;
  Expr* test = assignment();
  std::string spelling = spell(tokens_.subspan(first, next_ - first));
  const Expr* explanation = accept(",") ? formatted_text(start) : nullptr;
  return checker_.assertion(test, std::move(spelling), explanation, since(start));
}

Expr* Parser::debugging_call(const Token& name) {
  checker_.set_observing(true);
  expect("(");
  Expr* call = name.is("printf") ? formatted_text(name.location) : asserted_condition(name.location);
  expect(")");
  checker_.set_observing(false);
  return call;
}

}  // namespace runnel::language
