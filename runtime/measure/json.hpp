#pragma once

// JSON in files that people keep, and may open and save again in an editor.

#include <nlohmann/json.hpp>
#include <runnel/error.hpp>
#include <string>
#include <string_view>

#include "runtime/support/text.hpp"

namespace runnel {

/// Takes any encoding and line ends that decode_text does, and comments.
/// Throws Error for nesting so deep that copying or printing the document could exhaust the stack.
template <typename Document>
[[nodiscard]] Document parse_json(std::string_view bytes) {
  const auto limit_depth = [](int depth, typename Document::parse_event_t, Document&) {
    constexpr int kMaxDepth = 64;
    if (depth > kMaxDepth) {
      throw Error("its brackets nest too deeply");
    }
    return true;
  };
  return Document::parse(decode_text(bytes), limit_depth, /*allow_exceptions=*/true,
                         /*ignore_comments=*/true);
}

/// All in ASCII, which survives any choice of encoding. A byte that is not UTF-8 becomes U+FFFD.
template <typename Document>
[[nodiscard]] std::string json_text(const Document& document, int indent = -1) {
  return document.dump(indent, ' ', /*ensure_ascii=*/true, Document::error_handler_t::replace);
}

}  // namespace runnel
