#include "runtime/language/source/lexer.hpp"

#include <algorithm>
#include <string>

#include "runtime/language/source/limits.hpp"

namespace runnel::language {
namespace {

// Longer ones come first.
constexpr std::string_view kLongPunctuators[] = {"<<=", ">>=", "...", "->", "++", "--", "<<", ">>",
                                                 "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
                                                 "*=",  "/=",  "%=",  "&=", "|=", "^=", "##", "::"};
constexpr std::string_view kShortPunctuators = "{}[]()<>;:,.?+-*/%^&|~!=#";
constexpr std::string_view kLiteralPrefixes[] = {"L", "u", "U", "u8"};
constexpr std::size_t kMaxRawDelimiter = 16;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$'; }
bool is_word_character(char c) { return is_letter(c) || is_digit(c); }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }
bool is_literal_prefix(std::string_view word) {
  return std::ranges::find(kLiteralPrefixes, word) != std::end(kLiteralPrefixes);
}

/// A place in a text. It reads as if continued lines were joined.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text) { jump(0); }

  [[nodiscard]] bool done() const { return position_ >= text_.size(); }
  [[nodiscard]] char peek() const { return done() ? '\0' : text_[position_]; }
  [[nodiscard]] std::size_t position() const { return position_; }
  /// Just past the last character taken.
  [[nodiscard]] std::size_t taken() const { return taken_; }

  [[nodiscard]] char peek_second() const {
    Cursor next = *this;
    next.advance();
    return next.peek();
  }

  void advance() { jump(std::min(position_ + 1, text_.size())); }

  void jump(std::size_t position) {
    taken_ = position_ = position;
    while (peek() == '\\') {
      const std::size_t end = text_.find_first_not_of(" \t", position_ + 1);
      if (end == std::string_view::npos || !is_line_end(text_[end])) {
        return;
      }
      position_ = end + (text_.substr(end, 2) == "\r\n" ? 2 : 1);
    }
  }

  bool accept(std::string_view spelling) {
    Cursor next = *this;
    for (const char c : spelling) {
      if (next.peek() != c) {
        return false;
      }
      next.advance();
    }
    *this = next;
    return true;
  }

  /// Before this place, a quote of this kind is known to stay open.
  std::size_t& unclosed_until(char quote) { return unclosed_until_[quote == '"' ? 0 : 1]; }

 private:
  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t taken_ = 0;
  std::size_t unclosed_until_[2] = {};
};

/// Takes a literal that closes on its line; otherwise takes nothing.
bool take_quoted(Cursor& cursor) {
  Cursor next = cursor;
  const char quote = next.peek();
  if (cursor.position() < cursor.unclosed_until(quote)) {
    return false;
  }
  for (next.advance(); !next.done() && !is_line_end(next.peek()); next.advance()) {
    if (next.peek() == quote) {
      next.advance();
      cursor = next;
      return true;
    }
    if (next.peek() == '\\') {
      next.advance();
    }
  }
  cursor.unclosed_until(quote) = next.position();
  return false;
}

/// A raw string that never closes runs to the end of the text.
bool take_raw_string(std::string_view text, Cursor& cursor) {
  const std::string_view head = text.substr(cursor.position() + 1, kMaxRawDelimiter + 1);
  const std::size_t length = head.find_first_of("( )\\\t\n\"");
  if (length == std::string_view::npos || head[length] != '(') {
    return false;
  }
  const std::string closer = std::string(")").append(head.substr(0, length)).append("\"");
  const std::size_t end = text.find(closer, cursor.position() + length + 2);
  cursor.jump(end == std::string_view::npos ? text.size() : end + closer.size());
  return true;
}

bool take_comment_rest(Cursor& cursor) {
  for (; !cursor.done(); cursor.advance()) {
    if (cursor.accept("*/")) {
      return true;
    }
  }
  return false;
}

void take_number(Cursor& cursor) {
  for (char previous = '\0';; cursor.advance()) {
    const char c = cursor.peek();
    const bool after_exponent = previous == 'e' || previous == 'E' || previous == 'p' || previous == 'P';
    const bool sign = after_exponent && (c == '+' || c == '-');
    const bool separator = c == '\'' && is_word_character(cursor.peek_second());
    if (!is_word_character(c) && c != '.' && !sign && !separator) {
      return;
    }
    previous = c;
  }
}

TokenKind kind_of_literal(char quote) { return quote == '"' ? TokenKind::kString : TokenKind::kCharacter; }

TokenKind take_word(std::string_view text, Cursor& cursor) {
  const std::size_t begin = cursor.position();
  while (is_word_character(cursor.peek())) {
    cursor.advance();
  }
  const std::string_view word = text.substr(begin, cursor.taken() - begin);
  const char next = cursor.peek();
  const bool raw = word == "R" || (word.ends_with('R') && is_literal_prefix(word.substr(0, word.size() - 1)));
  if (next == '"' && raw && take_raw_string(text, cursor)) {
    return TokenKind::kString;
  }
  if ((next == '"' || next == '\'') && is_literal_prefix(word) && take_quoted(cursor)) {
    return kind_of_literal(next);
  }
  return TokenKind::kIdentifier;
}

TokenKind take_token(std::string_view text, Cursor& cursor) {
  const char first = cursor.peek();
  if (is_letter(first)) {
    return take_word(text, cursor);
  }
  if (is_digit(first) || (first == '.' && is_digit(cursor.peek_second()))) {
    take_number(cursor);
    return TokenKind::kNumber;
  }
  if ((first == '"' || first == '\'') && take_quoted(cursor)) {
    return kind_of_literal(first);
  }
  for (const std::string_view spelling : kLongPunctuators) {
    if (spelling[0] == first && cursor.accept(spelling)) {
      return TokenKind::kPunctuator;
    }
  }
  cursor.advance();
  if (kShortPunctuators.find(first) != std::string_view::npos) {
    return TokenKind::kPunctuator;
  }
  while ((first & 0xC0) == 0xC0 && (cursor.peek() & 0xC0) == 0x80) {  // The rest of a UTF-8 sequence.
    cursor.advance();
  }
  return TokenKind::kOther;
}

}  // namespace

std::vector<RawToken> lex(std::string_view text) {
  std::vector<RawToken> tokens;
  Cursor cursor(text);
  bool starts_line = true;
  bool in_directive = false;
  while (!cursor.done() && tokens.size() <= kMaxSourceTokens) {
    const std::size_t begin = cursor.position();
    if (is_line_end(cursor.peek()) || is_blank(cursor.peek())) {
      starts_line = starts_line || is_line_end(cursor.peek());
      cursor.advance();
    } else if (cursor.accept("//")) {
      while (!cursor.done() && !is_line_end(cursor.peek())) {
        cursor.advance();
      }
    } else if (cursor.accept("/*")) {
      if (!take_comment_rest(cursor)) {
        tokens.push_back({TokenKind::kOther, text.substr(begin, 2), begin, true, false});
      }
    } else {
      const TokenKind kind = take_token(text, cursor);
      const std::string_view spelling = text.substr(begin, cursor.taken() - begin);
      in_directive = starts_line ? spelling == "#" : in_directive;
      tokens.push_back({kind, spelling, begin, starts_line, in_directive});
      starts_line = false;
    }
  }
  return tokens;
}

}  // namespace runnel::language
