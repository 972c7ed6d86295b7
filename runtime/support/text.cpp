#include "runtime/support/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <runnel/error.hpp>

namespace runnel {
namespace {

using namespace std::string_view_literals;

std::string wide_to_utf8(std::string_view bytes, const char* encoding) {
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t unused = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  const bool converted = iconv(converter, &from, &left, &to, &unused) != SIZE_MAX;
  iconv_close(converter);
  if (!converted) {
    throw Error(fmt::format("it is marked as {}, but byte {} is not; save it as UTF-8", encoding,
                            bytes.size() - left));
  }
  return text.substr(0, text.size() - unused);
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::string converted;
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    bytes = converted = wide_to_utf8(bytes, "UTF-32");
  } else if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    bytes = converted = wide_to_utf8(bytes, "UTF-16");
  } else if (bytes.substr(0, 2).find('\0') != std::string_view::npos) {
    throw Error("it starts with a null byte, as UTF-16 does without its byte-order mark; save it as UTF-8");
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
