#include "runtime/support/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <runnel/error.hpp>

namespace runnel {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  const char* name = nullptr;
  std::size_t unit_bytes = 0;
};

/// Has no name for an 8-bit encoding. Our files start with ASCII, so UTF-16 shows even without its mark.
WideEncoding wide_encoding_of(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    return {"UTF-32", 4};
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return {"UTF-16", 2};
  }
  if (bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0')) {
    return {bytes[0] == '\0' ? "UTF-16BE" : "UTF-16LE", 2};
  }
  return {};
}

/// A unit that is no character becomes U+FFFD.
std::string wide_to_utf8(std::string_view bytes, WideEncoding encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.name);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Error(fmt::format("this system's iconv cannot read {}; save the file as UTF-8", encoding.name));
  }
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  while (iconv(converter, &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ) {
    constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
    from += encoding.unit_bytes;
    left -= encoding.unit_bytes;
    to = std::ranges::copy(kReplacement, to).out;
    room -= kReplacement.size();
  }
  iconv_close(converter);
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::string converted;
  if (const WideEncoding encoding = wide_encoding_of(bytes); encoding.name != nullptr) {
    converted = wide_to_utf8(bytes, encoding);
    bytes = converted;
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) {
    bytes.remove_prefix(3);
  }
  // An editor that does not know the end-of-file mark may put a line end after it.
  bytes = bytes.substr(0, bytes.find('\x1A', bytes.find_last_not_of("\x1A\r\n") + 1));
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r') {
      text += bytes[i];
    } else if (bytes.substr(i, 2) != "\r\n") {
      text += '\n';
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return result;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace runnel
