#include "tests/support/manual.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <runnel/error.hpp>
#include <sstream>
#include <string_view>

#include "runtime/support/files.hpp"
#include "runtime/support/text.hpp"
#include "tests/support/command.hpp"

namespace runnel::test {

Page read_page(const std::string& path) {
  Page page{path};
  std::istringstream lines(decode_text(read_file(source_path(path))));
  std::string mark;
  bool in_block = false;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::string_view text = trimmed(line);
    if (text.starts_with("```")) {
      in_block = !in_block;
      if (in_block) {
        page.blocks.push_back({std::string(text.substr(3)), mark,
                               page.headings.empty() ? "" : page.headings.back(), number + 1});
      }
    } else if (in_block) {
      page.blocks.back().text += line + '\n';
    } else {
      page.prose += line + '\n';
      if (line.starts_with('#')) {
        page.headings.emplace_back(trimmed(text.substr(text.find_first_not_of('#'))));
      }
    }
    mark = text.starts_with("<!--") && text.ends_with("-->") ? trimmed(text.substr(4, text.size() - 7)) : "";
  }
  if (in_block) {
    throw Error(fmt::format("{}:{}: this block never ends", path, page.blocks.back().line));
  }
  return page;
}

std::vector<Page> manual_pages() {
  std::vector<Page> pages = {read_page("README.md")};
  for (const auto& file : std::filesystem::recursive_directory_iterator(source_path("docs"))) {
    if (file.path().extension() == ".md") {
      pages.push_back(read_page(file.path().lexically_relative(source_path(""))));
    }
  }
  std::ranges::sort(pages, {}, &Page::path);
  return pages;
}

std::string manual_block(const std::string& page, const std::string& heading, int skipped) {
  for (const Block& block : read_page("docs/" + page).blocks) {
    if (block.heading == trimmed(std::string_view(heading).substr(heading.find(' '))) && skipped-- == 0) {
      return block.text;
    }
  }
  throw Error(fmt::format("{} has no such block under '{}'", page, heading));
}

}  // namespace runnel::test
