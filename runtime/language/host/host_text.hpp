#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/language/source/lexer.hpp"
#include "runtime/language/unit.hpp"

namespace runnel::language {

/// A Brook file, its tokens, and the changes that turn it into C++. Changes never move a line.
class HostText {
 public:
  /// `text` must outlive this.
  explicit HostText(std::string_view text);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] const std::vector<RawToken>& tokens() const { return tokens_; }
  /// The tokens that start inside a range.
  [[nodiscard]] std::span<const RawToken> tokens_in(TextRange range) const;
  /// The tokens of each directive, starting with its `#`.
  [[nodiscard]] const std::vector<std::span<const RawToken>>& directives() const { return directives_; }

  /// Puts `replacement` in the place of a range, and keeps the range's line ends after it.
  /// A change that starts inside an earlier or wider one is dropped.
  void replace(TextRange range, std::string replacement);
  /// The same, but the directives inside the range stay, so that conditionals still balance.
  void replace_code(TextRange range, std::string replacement);
  void insert(std::size_t offset, std::string addition) { replace({offset, offset}, std::move(addition)); }

  [[nodiscard]] std::string result() const;

 private:
  struct Change {
    TextRange range;
    std::string replacement;
  };

  std::string_view text_;
  std::vector<RawToken> tokens_;
  std::vector<std::span<const RawToken>> directives_;
  std::vector<Change> changes_;
};

[[nodiscard]] TextRange range_of(const RawToken& token);
[[nodiscard]] TextRange range_of(const RawToken& first, const RawToken& last);
[[nodiscard]] bool contains(TextRange range, std::size_t offset);

/// Any bytes as a C++ string literal, on one line.
[[nodiscard]] std::string string_literal(std::string_view bytes);

}  // namespace runnel::language
