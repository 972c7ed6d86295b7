#include "runtime/language/source/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <runnel/error.hpp>

#include "runtime/support/text.hpp"

namespace runnel::language {
namespace {

/// The backslashes that end a `//` comment straight after a byte that is not ASCII. In several encodings such
/// a backslash is the second half of a character, so it never continues the comment.
std::vector<std::size_t> false_continuations(std::string_view text) {
  std::vector<std::size_t> offsets;
  for (std::size_t at = text.find("//"); at < text.size(); at = text.find("//", at)) {
    at = std::min(text.find('\n', at), text.size());
    if (const std::size_t last = text.find_last_not_of(" \t\r", at - 1);
        text[last] == '\\' && (text[last - 1] & 0x80) != 0) {
      offsets.push_back(last);
    }
  }
  return offsets;
}

}  // namespace

std::optional<Character> first_character(std::string_view text) {
  if (text.empty()) {
    return std::nullopt;
  }
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) {
    return Character{lead, 1};
  }
  const std::size_t length = std::countl_one(lead);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) {
    return std::nullopt;
  }
  char32_t code = lead & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xC0) != 0x80) {
      return std::nullopt;
    }
    code = code << 6 | (c & 0x3F);
  }
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeast[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    return std::nullopt;
  }
  return Character{code, length};
}

std::string normalize_source(std::string_view path, std::string_view bytes) {
  try {
    std::string text = decode_text(bytes);
    for (const std::size_t offset : false_continuations(text)) {
      text[offset] = ' ';
    }
    return text;
  } catch (const Error& error) {
    throw CompileError(fmt::format("{}: error: {}\n", path, error.what()));
  }
}

bool misleads_c_compilers(std::string_view bytes) {
  // Wide encodings are full of nulls.
  return bytes.find_first_of(std::string_view("\0\x1A", 2)) != std::string_view::npos ||
         !false_continuations(bytes).empty();
}

SourceFile::SourceFile(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)) {
  for (std::size_t end = text_.find('\n'); end != std::string::npos; end = text_.find('\n', end + 1)) {
    line_starts_.push_back(end + 1);
  }
  markers_.push_back({0, path_, 1});
}

int SourceFile::line_index(std::size_t offset) const {
  return static_cast<int>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin()) - 1;
}

Position SourceFile::position(std::size_t offset) const {
  const int index = line_index(offset);
  const Marker& marker = *std::prev(std::ranges::upper_bound(markers_, index, {}, &Marker::first_index));
  const std::int64_t line = std::int64_t{marker.line} + index - marker.first_index;
  return {marker.file, static_cast<int>(std::min<std::int64_t>(line, std::numeric_limits<int>::max()))};
}

std::string_view SourceFile::line_at(std::size_t offset) const {
  const std::size_t index = line_index(offset);
  const std::size_t end = index + 1 < line_starts_.size() ? line_starts_[index + 1] - 1 : text_.size();
  return text().substr(line_starts_[index], end - line_starts_[index]);
}

void SourceFile::renumber(std::size_t offset, std::string file, int line) {
  markers_.push_back({line_index(offset) + 1, std::move(file), line});
}

}  // namespace runnel::language
