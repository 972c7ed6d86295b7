#include "tests/tools/input/saved.hpp"

namespace runnel::test {

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result(text);
  for (std::size_t at = result.find(from); at != std::string::npos; at = result.find(from, at + to.size())) {
    result.replace(at, from.size(), to);
  }
  return result;
}

std::string utf16(std::u16string_view prefix, std::string_view ascii, bool big_endian) {
  std::u16string units(prefix);
  units.append(ascii.begin(), ascii.end());
  std::string bytes;
  for (const char16_t unit : units) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::vector<Saved> resaved_text(std::string_view clean) {
  const std::string crlf = replaced(clean, "\n", "\r\n");
  std::string utf32("\xFF\xFE\0\0", 4);
  for (const char letter : clean) {
    utf32 += {letter, '\0', '\0', '\0'};
  }
  return {{"CRLF", crlf},
          {"CR", replaced(clean, "\n", "\r")},
          {"a byte-order mark", "\xEF\xBB\xBF" + crlf},
          {"UTF-16, little-endian", utf16(u"\uFEFF", crlf, false)},
          {"UTF-16, big-endian", utf16(u"\uFEFF", crlf, true)},
          {"UTF-32", utf32},
          {"no final newline", std::string(clean.substr(0, clean.size() - 1))},
          {"a blank last line", crlf + "\r\n"},
          {"a DOS end-of-file mark", crlf + "\x1A"},
          {"two such marks and a line end", crlf + "\x1A\x1A\r\n"}};
}

std::vector<Saved> resaved_source(std::string_view clean) {
  std::vector<Saved> forms = resaved_text(clean);
  forms.insert(forms.end(), {{"UTF-8 comments", replaced(clean, "NOTE", "caf\u00E9 \u201Cq\u201D\u00A0")},
                             {"Latin-1 comments", replaced(clean, "NOTE", "caf\xE9")},
                             {"GBK comments whose last byte is a backslash",
                              replaced(replaced(clean, "NOTE", "\xD6\xD0\xD5\\"), "\n", "\r\n")},
                             {"the same before blanks", replaced(clean, "NOTE", "\x81\x40\xD5\\ \t")},
                             {"tabs and form feeds", replaced(clean, "  ", "\t\f\v")},
                             {"blanks after a continuation", replaced(clean, "\\\n", "\\ \t\n")}});
  return forms;
}

}  // namespace runnel::test
