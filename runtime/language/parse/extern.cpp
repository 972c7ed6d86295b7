// `extern typedef` and `extern const`.

#include <fmt/format.h>

#include "runtime/language/parse/parser.hpp"

namespace runnel::language {

void Parser::extern_declaration(std::size_t item) {
  try {
    expect("extern");
    const bool is_type = accept("typedef");
    const Type* type = is_type ? nullptr : specifiers().type;
    do {
      ExternDeclaration declaration{.name = expect_name(), .is_type = is_type, .type = type};
      if (!is_type && !type->is_scalar() && !type->is(Type::Kind::kError)) {
        refuse(declaration.name.location, fmt::format("an extern constant is a scalar, not '{}'", type->name),
               "pass other values as parameters");
      }
      if (accept("=")) {
        if (is_type) {
          declaration.type = specifiers().type;
        } else {
          declaration.value = conditional();
        }
      }
      checker_.define_extern(declaration, item);
    } while (accept(","));
    expect(";");
  } catch (const Abandoned&) {
    return;  // It has been reported, and the item ends here.
  }
}

}  // namespace runnel::language
