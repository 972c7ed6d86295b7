#pragma once

// The part of Python's syntax in which the header of a `.npy` file is written.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::io {

struct Literal {
  enum class Kind : std::uint8_t { kString, kInteger, kBool, kSequence, kDictionary };

  Kind kind = Kind::kString;
  std::string text{};            ///< Of a string, with its escapes as they are written.
  std::int64_t number = 0;       ///< Of an integer or a bool.
  std::vector<Literal> items{};  ///< Of a tuple or a list; of a dictionary, keys and values in turn.
};

/// Throws FileError unless the text is one literal.
[[nodiscard]] Literal parse_literal(std::string_view text);

}  // namespace runnel::io
