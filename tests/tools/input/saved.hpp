#pragma once

// One text, in each form in which people save it.

#include <string>
#include <string_view>
#include <vector>

namespace runnel::test {

struct Saved {
  std::string form;
  std::string bytes;
};

[[nodiscard]] std::string replaced(std::string_view text, std::string_view from, std::string_view to);

[[nodiscard]] std::string utf16(std::u16string_view prefix, std::string_view ascii, bool big_endian);

/// With other encodings and line ends. `clean` is ASCII, and ends in a line end.
[[nodiscard]] std::vector<Saved> resaved_text(std::string_view clean);

/// Those, and the forms that only source has: the word NOTE in its comments and its indents change too.
[[nodiscard]] std::vector<Saved> resaved_source(std::string_view clean);

}  // namespace runnel::test
