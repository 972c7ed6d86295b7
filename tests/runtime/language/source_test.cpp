#include "runtime/language/source/source.hpp"

#include <vector>

#include "runtime/language/source/lexer.hpp"
#include "runtime/language/source/literal.hpp"
#include "tests/runtime/language/compiling.hpp"

namespace runnel::test {
namespace {

using language::TokenKind;

std::vector<std::string_view> spellings(std::string_view text) {
  std::vector<std::string_view> result;
  for (const language::RawToken& token : language::lex(text)) {
    result.push_back(token.text);
  }
  return result;
}

TEST_CASE("a line may be continued inside a word, an operator or a comment") {
  CHECK(messages("ker\\\nnel void k(out float r<>) { r +\\\n= 1\\\n0; // and \\\n not this\n}").empty());
}

TEST_CASE("the lexer splits host code as a C++ compiler does") {
  using Words = std::vector<std::string_view>;
  CHECK(spellings("a<<=b>>c->d::e") == Words{"a", "<<=", "b", ">>", "c", "->", "d", "::", "e"});
  CHECK(spellings("1.5e-3f-.5+0x1p+2 1'000") == Words{"1.5e-3f", "-", ".5", "+", "0x1p+2", "1'000"});
  CHECK(spellings(R"("a\"//" '\'' L"w" /* " */ x)") == Words{R"("a\"//")", R"('\'')", "L\"w\"", "x"});
  CHECK(spellings("R\"x(a)\"\n)x\" y") == Words{"R\"x(a)\"\n)x\"", "y"});
  CHECK(spellings("don't\nx") == Words{"don", "'", "t", "x"});

  const std::vector<language::RawToken> tokens = language::lex(" /**/ # a \\\n b\nc #");
  REQUIRE(tokens.size() == 5);
  CHECK((tokens[0].starts_line && tokens[0].in_directive && tokens[0].offset == 6));
  CHECK((!tokens[2].starts_line && tokens[2].in_directive));
  CHECK((tokens[3].starts_line && !tokens[4].in_directive));
}

TEST_CASE("numbers are read as C reads them") {
  const auto read = [](std::string_view text) {
    return language::read_literal({.kind = TokenKind::kNumber, .text = text});
  };
  const auto value = [&](std::string_view text) { return read(text).value_or(language::Literal{}); };
  CHECK(value("0x1F").integer == 31);
  CHECK(value("017").integer == 15);
  CHECK(value("0b101UL").integer == 5);
  CHECK(value("0xE").integer == 14);
  CHECK(value("1.E-7").real == 1e-7);
  CHECK(value("0x1.8p1f").single == 3.0F);
  CHECK(value("1.00000005960464477539062500001f").single == 1.00000012F);  // Twice rounded, it is 1.
  for (const std::string_view malformed : {"08", "1.2.3", "1e", "0x", "1uu", "12abc", "1e999"}) {
    CAPTURE(malformed);
    CHECK_FALSE(read(malformed).has_value());
  }
}

}  // namespace
}  // namespace runnel::test
