#include "runtime/language/source/literal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace runnel::language {
namespace {

std::optional<Literal> read_real(std::string_view text, bool hexadecimal) {
  const auto format = hexadecimal ? std::chars_format::hex : std::chars_format::general;
  const char* const end = text.data() + text.size();
  Literal literal;
  const auto [rest, error] = std::from_chars(text.data(), end, literal.real, format);
  if (error != std::errc()) {
    return std::nullopt;
  }
  literal.single = static_cast<float>(literal.real);  // Stays if the number is out of a float's range.
  std::from_chars(text.data(), end, literal.single, format);

  const std::string_view suffix(rest, end);
  if (suffix.empty()) {
    literal.kind = Literal::Kind::kReal;
  } else if (suffix == "f" || suffix == "h") {
    literal.kind = Literal::Kind::kFloat;
  } else if (suffix == "l" || suffix == "lf") {
    literal.kind = Literal::Kind::kDouble;
  } else {
    return std::nullopt;
  }
  return literal;
}

std::optional<Literal> read_integer(std::string_view text, int base) {
  const char* const end = text.data() + text.size();
  Literal literal{.decimal = base == 10};
  const auto [rest, error] = std::from_chars(text.data(), end, literal.integer, base);
  std::string suffix(rest, end);
  if (const std::size_t mark = suffix.find('u'); mark != std::string::npos) {
    suffix.erase(mark, 1);
    literal.kind = Literal::Kind::kUnsigned;
  }
  literal.is_long = !suffix.empty();
  const bool valid = error == std::errc() && (suffix.empty() || suffix == "l" || suffix == "ll");
  return valid ? std::optional(literal) : std::nullopt;
}

std::optional<Literal> read_number(std::string_view spelling) {
  std::string text;
  for (const char c : spelling) {
    if (c != '\'') {
      text += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
  }
  if (text.starts_with("0x")) {
    const std::string digits = text.substr(2);
    return digits.find('p') != std::string::npos ? read_real(digits, true) : read_integer(digits, 16);
  }
  if (text.starts_with("0b")) {
    return read_integer(text.substr(2), 2);
  }
  if (text.find_first_of(".ef") != std::string::npos) {
    return read_real(text, false);
  }
  return read_integer(text, text.starts_with('0') ? 8 : 10);
}

/// Takes what follows a backslash from the front of `rest`, which is not empty.
char take_escape(std::string_view& rest) {
  constexpr std::string_view kLetters = "abfnrtv";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v";
  const bool hexadecimal = rest[0] == 'x';
  const std::string_view digits = rest.substr(hexadecimal ? 1 : 0, hexadecimal ? 2 : 3);
  unsigned code = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), code, hexadecimal ? 16 : 8);
  if (error == std::errc()) {
    rest.remove_prefix(end - rest.data());
    return static_cast<char>(code);
  }
  const char letter = rest[0];
  rest.remove_prefix(1);
  const std::size_t known = kLetters.find(letter);
  return known == std::string_view::npos ? letter : kMeanings[known];
}

}  // namespace

std::optional<Literal> read_literal(const Token& token) {
  if (token.kind == TokenKind::kNumber) {
    return read_number(token.text);
  }
  if (token.kind == TokenKind::kCharacter && token.text.starts_with('\'')) {
    if (const std::string text = unquote(token.text); text.size() == 1) {
      const int code = static_cast<unsigned char>(text[0]);
      return Literal{.integer = static_cast<std::uint64_t>(code < 0x80 ? code : code - 0x100)};
    }
  }
  return std::nullopt;
}

std::string unquote(std::string_view literal) {
  std::string text;
  for (std::string_view rest = literal.substr(1, literal.size() - 2); !rest.empty();) {
    const char c = rest[0];
    rest.remove_prefix(1);
    text += c == '\\' && !rest.empty() ? take_escape(rest) : c;
  }
  return text;
}

std::string quote(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      literal += fmt::format("\\{:03o}", static_cast<int>(c));
    } else {
      literal += c == '"' || c == '\\' ? "\\" : "";
      literal += c;
    }
  }
  return literal + '"';
}

}  // namespace runnel::language
