#pragma once

// Text as people save and type it. Nothing here depends on the locale.

#include <string>
#include <string_view>

namespace runnel {

/// The text of a file, with "\n" line ends and without a byte-order mark or a DOS end-of-file mark.
/// UTF-16 and UTF-32 become UTF-8. The bytes of any other encoding stay as they are.
[[nodiscard]] std::string decode_text(std::string_view bytes);

/// Changes only the letters of ASCII.
[[nodiscard]] std::string lower_case(std::string_view text);

/// Without the white space around it.
[[nodiscard]] std::string_view trimmed(std::string_view text);

}  // namespace runnel
