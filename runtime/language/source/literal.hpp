#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/language/source/token.hpp"

namespace runnel::language {

/// A number as it was written.
struct Literal {
  enum class Kind : std::uint8_t {
    kInteger,
    kUnsigned,  ///< `1u`
    kReal,      ///< `1.0`: a float, unless it meets a double.
    kFloat,     ///< `1.0f`
    kDouble,    ///< `1.0l` or `1.0lf`
  };

  Kind kind = Kind::kInteger;
  std::uint64_t integer = 0;  ///< A character is signed, so '\xff' is -1 in two's complement.
  bool decimal = true;
  bool is_long = false;  ///< `1l` or `1ll`
  double real = 0;
  float single = 0;  ///< Rounded from the digits, not from `real`.
};

/// Reads a number or a character literal, whatever the locale. Empty if it is malformed.
[[nodiscard]] std::optional<Literal> read_literal(const Token& token);

/// The text of a quoted string, with its escapes undone.
[[nodiscard]] std::string unquote(std::string_view literal);

/// A string literal that holds `text`.
[[nodiscard]] std::string quote(std::string_view text);

}  // namespace runnel::language
