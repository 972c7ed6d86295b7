#include "runtime/language/host/host_text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace runnel::language {

HostText::HostText(std::string_view text) : text_(text), tokens_(lex(text)) {
  for (auto token = tokens_.begin(); token != tokens_.end();) {
    const auto next_line =
        std::find_if(token + 1, tokens_.end(), [](auto& next) { return next.starts_line; });
    if (token->in_directive) {
      directives_.emplace_back(token, next_line);
    }
    token = next_line;
  }
}

std::span<const RawToken> HostText::tokens_in(TextRange range) const {
  return {std::ranges::lower_bound(tokens_, range.begin, {}, &RawToken::offset),
          std::ranges::lower_bound(tokens_, range.end, {}, &RawToken::offset)};
}

void HostText::replace(TextRange range, std::string replacement) {
  changes_.push_back({range, std::move(replacement)});
}

void HostText::replace_code(TextRange range, std::string replacement) {
  // Each run of tokens between directives goes as one piece.
  const std::span<const RawToken> inside = tokens_in(range);
  for (auto token = inside.begin(); token != inside.end();) {
    const auto run_end = std::find_if(token, inside.end(),
                                      [&](auto& next) { return next.in_directive != token->in_directive; });
    if (!token->in_directive) {
      replace(range_of(*token, *(run_end - 1)), std::exchange(replacement, ""));
    }
    token = run_end;
  }
}

std::string HostText::result() const {
  std::vector<const Change*> ordered;
  ordered.reserve(changes_.size());
  for (const Change& change : changes_) {
    ordered.push_back(&change);
  }
  // At one offset: insertions, then replacements from the widest down.
  std::ranges::stable_sort(ordered, {}, [](const Change* change) {
    return std::pair(change->range.begin, change->range.begin - change->range.end);
  });

  std::string result;
  std::size_t copied = 0;
  for (const Change* change : ordered) {
    const auto [begin, end] = change->range;
    if (begin < copied) {
      continue;
    }
    result.append(text_.substr(copied, begin - copied)).append(change->replacement);
    result.append(std::ranges::count(text_.substr(begin, end - begin), '\n'), '\n');
    copied = end;
  }
  return result.append(text_.substr(copied));
}

TextRange range_of(const RawToken& token) { return range_of(token, token); }

TextRange range_of(const RawToken& first, const RawToken& last) {
  return {first.offset, last.offset + last.text.size()};
}

bool contains(TextRange range, std::size_t offset) { return offset >= range.begin && offset < range.end; }

std::string string_literal(std::string_view bytes) {
  std::string literal = "\"";
  for (const char c : bytes) {
    if (c == '\n') {
      literal += "\\n";
    } else if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?')) {  // Two would start a trigraph.
      literal += {'\\', c};
    } else if (c < ' ' || c > '~') {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

}  // namespace runnel::language
