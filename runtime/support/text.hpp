#pragma once

// Text as people save and type it. Nothing here depends on the locale.

#include <string>
#include <string_view>

namespace runnel {

/// The text of a file, with "\n" line ends and without a byte-order mark or a DOS end-of-file mark.
/// UTF-16 and UTF-32 with that mark become UTF-8, and all other bytes stay as they are. Throws Error with a
/// reason that starts with "it", for broken or unmarked UTF-16 or UTF-32.
[[nodiscard]] std::string decode_text(std::string_view bytes);

/// Changes only the letters of ASCII.
[[nodiscard]] std::string lower_case(std::string_view text);

/// Without the white space around it.
[[nodiscard]] std::string_view trimmed(std::string_view text);

}  // namespace runnel
