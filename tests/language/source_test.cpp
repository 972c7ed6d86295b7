#include "runtime/language/source.hpp"

#include <vector>

#include "runtime/language/lexer.hpp"
#include "runtime/language/literal.hpp"
#include "tests/language/compiling.hpp"

namespace runnel::test {
namespace {

using language::TokenKind;

constexpr std::string_view kClean =
    "// NOTE\n"
    "#define GAIN \\\n"
    "  2.5f\n"
    "kernel void scale(float x<>, out float r<>) {\n"
    "  r = x * GAIN;  // NOTE\n"
    "  r += 1.0f; /* NOTE */\n"
    "}\n";

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result(text);
  for (std::size_t at = result.find(from); at != std::string::npos; at = result.find(from, at + to.size())) {
    result.replace(at, from.size(), to);
  }
  return result;
}

std::string utf16(std::u16string_view prefix, std::string_view ascii, bool big_endian) {
  std::u16string units(prefix);
  units.append(ascii.begin(), ascii.end());
  std::string bytes;
  for (const char16_t unit : units) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::vector<std::string_view> spellings(std::string_view text) {
  std::vector<std::string_view> result;
  for (const language::RawToken& token : language::lex(text)) {
    result.push_back(token.text);
  }
  return result;
}

TEST_CASE("a file as people save it gives the same kernels on the same lines") {
  const std::string crlf = replaced(kClean, "\n", "\r\n");
  const std::pair<const char*, std::string> cases[] = {
      {"CRLF", crlf},
      {"CR", replaced(kClean, "\n", "\r")},
      {"a byte-order mark", "\xEF\xBB\xBF" + std::string(kClean)},
      {"UTF-16, little-endian", utf16(u"\uFEFF", crlf, false)},
      {"UTF-16, big-endian", utf16(u"\uFEFF", crlf, true)},
      {"UTF-16 with no mark", utf16(u"", crlf, false)},
      {"UTF-8 comments", replaced(kClean, "NOTE", "caf\xC3\xA9 \xE2\x80\x9Cq\xE2\x80\x9D")},
      {"Latin-1 comments", replaced(kClean, "NOTE", "caf\xE9")},
      {"a GBK comment whose last byte is a backslash", replaced(crlf, "NOTE", "\xD6\xD0\xD5\\")},
      {"tabs and form feeds", replaced(kClean, "  ", "\t\f")},
      {"blanks after a continuation", replaced(kClean, "\\\n", "\\ \t\n")},
      {"no final newline", std::string(kClean.substr(0, kClean.size() - 1))},
      {"a DOS end-of-file mark", crlf + "\x1A"},
  };
  const std::string expected = listing(unit_of(kClean));
  REQUIRE(expected.find("k.br:6") != std::string::npos);
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    CHECK(listing(unit_of(entry.second)) == expected);
  }
}

TEST_CASE("normalising keeps what host code prints") {
  CHECK(language::normalize_source("puts(\"\xE9\"); // \xE9\r\n") == "puts(\"\xE9\"); // ?\n");
  CHECK(language::normalize_source(utf16(u"\uFEFF\u00E9\u20AC\U0001F600", "", true)) ==
        "\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80");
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
