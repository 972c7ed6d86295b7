#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "runtime/language/source/diagnostics.hpp"
#include "runtime/language/source/lexer.hpp"
#include "runtime/language/source/source.hpp"

namespace runnel::language {

/// An index into Preprocessed::guesses.
using GuessNumber = std::int32_t;
inline constexpr GuessNumber kNoGuess = -1;

/// A token during and after preprocessing.
struct Token {
  TokenKind kind = TokenKind::kOther;
  /// It stands for a failed directive or macro call, and `text` is the error. Host code may hold
  /// such things, so the error is reported only if the parser meets it.
  bool is_problem = false;
  bool unexpandable = false;  ///< It names a macro, but came out of that macro.
  bool omitted = false;       ///< The parser dropped it from its kernel.
  GuessNumber guess =
      kNoGuess;  ///< Had that been otherwise, so might this token or what comes just before it.
  std::string_view text;
  Location location;  ///< For a token from a macro's body, that of the macro's call.

  [[nodiscard]] bool is(std::string_view spelling) const { return text == spelling; }
  [[nodiscard]] bool is_word() const { return kind == TokenKind::kIdentifier; }
  /// Whether it was written straight after `previous`, with no space.
  [[nodiscard]] bool touches(const Token& previous) const {
    return previous.text.data() + previous.text.size() == text.data();
  }
};

/// Owns all the text that tokens and locations point into.
struct TextStore {
  std::deque<SourceFile> files;
  std::deque<std::string> spellings;

  std::string_view keep(std::string text) { return spellings.emplace_back(std::move(text)); }
  Token problem(const Location& location, std::string message) {
    return {.is_problem = true, .text = keep(std::move(message)), .location = location};
  }
};

/// Whether the token is a character that looks like a space, such as a no-break space.
[[nodiscard]] bool is_false_space(const Token& token);

/// Whether it is any character that word processors and web pages put in place of an ASCII one.
[[nodiscard]] bool is_lookalike(const Token& token);

/// Names the character that a text starts with: "minus sign (U+2212)", "character U+00E9", "byte 0xE9".
[[nodiscard]] std::string character_name(std::string_view text);

/// Says what is wrong with a token of kind kOther.
void report_stray(const Token& token, Diagnostics& diagnostics);

/// The tokens as source text on one line.
[[nodiscard]] std::string spell(std::span<const Token> tokens);

/// Source that gives these tokens again, less the omitted ones, with `#line` to keep their positions.
/// It stops once it is longer than kMaxSourceBytes.
[[nodiscard]] std::string spell_with_lines(std::span<const Token> tokens);

}  // namespace runnel::language
