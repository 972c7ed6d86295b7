#include "runtime/language/source.hpp"

#include <algorithm>
#include <limits>

#include "runtime/language/lexer.hpp"

namespace runnel::language {
namespace {

bool is_high(char c) { return (c & 0x80) != 0; }

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t i) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[i]);
    const auto second = static_cast<unsigned char>(bytes[i + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    char32_t code = unit(i);
    if ((code & 0xFC00) == 0xD800 && i + 3 < bytes.size() && (unit(i + 2) & 0xFC00) == 0xDC00) {
      i += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(i) & 0x3FF);
    } else if ((code & 0xF800) == 0xD800) {
      code = 0xFFFD;
    }
    append_utf8(text, code);
  }
  return text;
}

/// Source starts with an ASCII character, so UTF-16 shows even without its byte-order mark.
std::string decode(std::string_view bytes) {
  const bool unmarked = bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0');
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") || unmarked) {
    return from_utf16(bytes, bytes[0] == '\xFE' || bytes[0] == '\0');
  }
  return std::string(bytes);
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::optional<Character> character = first_character(text);
    if (!character) {
      return false;
    }
    text.remove_prefix(character->length);
  }
  return true;
}

void clean_comments(std::string& text) {
  // The second byte of a GBK or Shift JIS character may be a backslash, which continues no line.
  for (std::size_t i = 0; i + 2 < text.size(); ++i) {
    if (is_high(text[i]) && text[i + 1] != '\n') {
      ++i;
      if (text[i] == '\\' && text[i + 1] == '\n') {
        text[i] = '?';
      }
    }
  }
  auto gap = text.begin();
  for (const RawToken& token : lex(text)) {
    const auto start = text.begin() + static_cast<std::ptrdiff_t>(token.offset);
    std::replace_if(gap, start, is_high, '?');
    gap = start + static_cast<std::ptrdiff_t>(token.text.size());
  }
  std::replace_if(gap, text.end(), is_high, '?');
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
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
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

std::string normalize_source(std::string_view bytes) {
  const std::string decoded = decode(bytes);
  std::string_view rest = decoded;
  if (rest.starts_with("\xEF\xBB\xBF")) {
    rest.remove_prefix(3);
  }
  if (rest.ends_with('\x1A')) {  // The end-of-file mark of DOS editors.
    rest.remove_suffix(1);
  }
  std::string text;
  text.reserve(rest.size());
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest.substr(i, 2) != "\r\n") {
      text += rest[i] == '\r' ? '\n' : rest[i];
    }
  }
  if (!is_utf8(text)) {
    clean_comments(text);
  }
  return text;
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
  const std::string_view rest = text().substr(line_starts_[line_index(offset)]);
  return rest.substr(0, rest.find('\n'));
}

void SourceFile::renumber(std::size_t offset, std::string file, int line) {
  markers_.push_back({line_index(offset) + 1, std::move(file), line});
}

}  // namespace runnel::language
