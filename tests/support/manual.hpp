#pragma once

// The pages of the manual, taken apart.

#include <string>
#include <vector>

namespace runnel::test {

/// A fenced block of code or text.
struct Block {
  std::string language;
  std::string mark;     ///< The text of an HTML comment on the line above the fence.
  std::string heading;  ///< The nearest one above.
  int line = 0;         ///< Of its first line of text.
  std::string text{};
};

struct Page {
  std::string path;  ///< From the root of the project.
  std::vector<Block> blocks{};
  std::vector<std::string> headings{};
  std::string prose{};  ///< All that is outside the blocks.
};

[[nodiscard]] Page read_page(const std::string& path);

/// The README, and every page under `docs`.
[[nodiscard]] std::vector<Page> manual_pages();

/// The text of the block that comes `skipped` blocks after a heading, such as "## Reports", of a page in
/// `docs`.
[[nodiscard]] std::string manual_block(const std::string& page, const std::string& heading, int skipped = 0);

}  // namespace runnel::test
