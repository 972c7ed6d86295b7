#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace runnel::language {

enum class TokenKind : std::uint8_t {
  kIdentifier,
  kNumber,     ///< A preprocessing number, such as `1.5e-3f` or `06294306`.
  kString,     ///< Raw strings too.
  kCharacter,  ///< A character literal.
  kPunctuator,
  kOther,  ///< A character that begins no token, or the opening of a comment that never ends.
};

/// A token as it stands in a text, before preprocessing.
struct RawToken {
  TokenKind kind = TokenKind::kOther;
  std::string_view text;
  std::size_t offset = 0;     ///< In bytes.
  bool starts_line = false;   ///< Nothing precedes it on its logical line.
  bool in_directive = false;  ///< Its logical line starts with `#`.
};

/// Splits C, C++ or Brook text into tokens, without comments. Accepts any bytes.
/// Stops at one token more than kMaxSourceTokens.
[[nodiscard]] std::vector<RawToken> lex(std::string_view text);

}  // namespace runnel::language
