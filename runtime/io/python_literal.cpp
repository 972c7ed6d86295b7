#include "runtime/io/python_literal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <runnel/io.hpp>

namespace runnel::io {
namespace {

class LiteralParser {
 public:
  explicit LiteralParser(std::string_view text) : size_(text.size()), rest_(text) {}

  Literal whole() {
    Literal result = value(0);
    skip_space();
    if (!rest_.empty()) {
      fail("more follows its end");
    }
    return result;
  }

 private:
  static constexpr int kMaxDepth = 32;

  [[noreturn]] void fail(std::string_view problem) const {
    throw FileError(
        fmt::format("its header is malformed at character {}: {}", size_ - rest_.size() + 1, problem));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view word) {
    skip_space();
    const bool found = rest_.starts_with(word);
    rest_.remove_prefix(found ? word.size() : 0);
    return found;
  }

  void expect(std::string_view word) {
    if (!take(word)) {
      fail(fmt::format("'{}' is missing", word));
    }
  }

  Literal value(int depth) {
    if (depth > kMaxDepth) {
      fail("its brackets nest too deeply");
    }
    if (take("{")) {
      return collection(Literal::Kind::kDictionary, "}", depth);
    }
    if (take("(")) {
      return collection(Literal::Kind::kSequence, ")", depth);
    }
    if (take("[")) {
      return collection(Literal::Kind::kSequence, "]", depth);
    }
    if (const bool yes = take("True"); yes || take("False")) {
      return {.kind = Literal::Kind::kBool, .number = yes ? 1 : 0};
    }
    take("u");  // Python 2 marks strings so, and integers with an L.
    if (rest_.starts_with('\'') || rest_.starts_with('"')) {
      return string();
    }
    Literal integer{.kind = Literal::Kind::kInteger};
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), integer.number);
    if (error != std::errc()) {
      fail(error == std::errc::result_out_of_range ? "a number is too large" : "a value is missing");
    }
    rest_.remove_prefix(end - rest_.data());
    take("L");
    return integer;
  }

  Literal string() {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != rest_[0]) {
      end += rest_[end] == '\\' ? 2 : 1;
    }
    if (end >= rest_.size()) {
      fail("a string has no end");
    }
    Literal result{.text = std::string(rest_.substr(1, end - 1))};
    rest_.remove_prefix(end + 1);
    return result;
  }

  Literal collection(Literal::Kind kind, std::string_view close, int depth) {
    Literal result{.kind = kind};
    while (!take(close)) {
      result.items.push_back(value(depth + 1));
      if (kind == Literal::Kind::kDictionary) {
        expect(":");
        result.items.push_back(value(depth + 1));
      }
      if (!take(",")) {
        expect(close);
        break;
      }
    }
    return result;
  }

  std::size_t size_;
  std::string_view rest_;
};

}  // namespace

Literal parse_literal(std::string_view text) { return LiteralParser(text).whole(); }

}  // namespace runnel::io
