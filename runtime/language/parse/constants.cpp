// Constants, tables and enums at file scope.

#include <fmt/format.h>

#include "runtime/language/parse/parser.hpp"

namespace runnel::language {

void Parser::constant_declaration(std::size_t item) {
  try {
    if (peek().is("enum") || peek().is("typedef")) {
      return enum_declaration(item);
    }
    while (accept("static") || accept("inline") || accept("constexpr")) {
    }
    const Type* base = specifiers().type;
    do {
      const Token& name = expect_name();
      const bool unsized = peek().is("[") && peek(1).is("]");
      next_ += unsized ? 2 : 0;
      Variable constant{.name = name.text, .location = name.location, .type = array_suffixes(base)};
      expect("=");
      const Initializer initial = initializer();
      checker_.define_constant(name, checker_.first_value(constant, &initial, unsized), item);
    } while (accept(","));
    expect(";");
  } catch (const Abandoned&) {
    return;  // It has been reported, and the item ends here.
  }
}

void Parser::enum_declaration(std::size_t item) {
  const bool is_typedef = accept("typedef");
  expect("enum");
  const auto name_type = [&] {
    const Token& name = expect_name();
    checker_.define_type(name.text, {number_type(Scalar::kInt32), name.location, item});
  };
  if (peek().is("class") || peek().is("struct")) {
    refuse(peek().location, "kernels have only plain enums", fmt::format("leave out '{}'", peek().text));
  }
  if (!peek().is("{")) {
    name_type();
  }
  expect("{");
  Expr* earlier = nullptr;
  for (bool more = true; more && !peek().is("}"); more = accept(",")) {
    const Token& name = expect_name();
    earlier = checker_.enumerator(name, accept("=") ? conditional() : nullptr, earlier);
    checker_.define_constant(name, earlier, item);
  }
  expect("}");
  if (is_typedef) {
    name_type();
  }
  expect(";");
}

}  // namespace runnel::language
