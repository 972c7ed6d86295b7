// Whatever the manual points to is there: pages, headings, files and options.

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "runtime/support/text.hpp"
#include "tests/support/command.hpp"
#include "tests/support/manual.hpp"

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

/// The pieces of a text that lie between `open` and the next `close`.
std::vector<std::string> enclosed(const std::string& text, const std::string& open, char close) {
  std::vector<std::string> pieces;
  for (std::size_t at = text.find(open); at != std::string::npos;) {
    const std::size_t end = std::min(text.find(close, at + open.size()), text.size());
    pieces.push_back(text.substr(at + open.size(), end - at - open.size()));
    at = text.find(open, end + 1);
  }
  return pieces;
}

/// As GitHub makes it.
std::string anchor_of(const std::string& heading) {
  std::string anchor = lower_case(heading);
  std::ranges::replace(anchor, ' ', '-');
  std::erase_if(anchor,
                [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_'; });
  return anchor;
}

std::vector<std::string> links_of(const Page& page) {
  std::string prose = page.prose;
  for (const std::string& code : enclosed(page.prose, "`", '`')) {
    prose.replace(prose.find('`'), code.size() + 2, "code");
  }
  return enclosed(prose, "](", ')');
}

TEST_CASE("each link leads to a file and a heading, and the README leads to each page") {
  const std::vector<std::string> from_readme = links_of(read_page("README.md"));
  for (const Page& page : manual_pages()) {
    INFO(page.path);
    CHECK((page.path == "README.md" || std::ranges::count(from_readme, page.path) > 0));
    for (const std::string& link : links_of(page)) {
      if (link.starts_with("https://")) {
        continue;
      }
      INFO(link);
      const std::size_t hash = std::min(link.find('#'), link.size());
      const std::string target =
          hash == 0 ? fs::path(page.path) : fs::path(page.path).parent_path() / link.substr(0, hash);
      const bool exists = fs::exists(source_path(target));
      CHECK(exists);
      if (exists && hash < link.size()) {
        CHECK(std::ranges::count(read_page(target).headings, link.substr(hash + 1), anchor_of) > 0);
      }
    }
  }
}

TEST_CASE("each path of the project that the manual names exists") {
  const std::set<std::string> top_level = {"runtime/", "kernels/", "backends/", "tests/",
                                           "bench/",   "tools/",   "docs/"};
  int paths = 0;
  for (const Page& page : manual_pages()) {
    for (const std::string& code : enclosed(page.prose, "`", '`')) {
      const std::string path = code.substr(0, code.find(' '));
      // Capitals, braces and stars stand for the reader's own names, or for several.
      const bool is_plain =
          path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-./") == std::string::npos;
      if (is_plain && top_level.contains(path.substr(0, path.find('/') + 1))) {
        CHECK_MESSAGE((fs::exists(source_path(path)) || fs::exists(source_path(path + ".cpp"))), page.path,
                      ": ", path);
        ++paths;
      }
    }
  }
  CHECK(paths > 0);
}

TEST_CASE("each command of runnel that the manual shows has the options that it is given") {
  const Workspace workspace;
  std::map<std::string, std::string> help;
  for (const Page& page : manual_pages()) {
    std::vector<std::string> commands = enclosed(page.prose, "`runnel ", '`');
    std::ranges::copy(enclosed(page.prose, "`build/bin/runnel ", '`'), std::back_inserter(commands));
    for (const Block& block : page.blocks) {
      std::istringstream lines(block.language == "sh" ? block.text : "");
      // It starts the line, or follows settings and a wrapper such as `chrt -r 1`.
      const std::regex call(R"(^(?:\w+=\S+ |chrt -r 1 )*(?:\S*bin/)?runnel (.*))");
      std::smatch found;
      for (std::string line; std::getline(lines, line);) {
        if (std::regex_search(line, found, call)) {
          commands.push_back(found[1]);
        }
      }
    }
    for (const std::string& command : commands) {
      std::istringstream words(command);
      std::string name;
      words >> name;
      if (!help.contains(name)) {
        help[name] = workspace.runnel({name, "--help"}).out;
      }
      INFO(page.path, ": runnel ", command);
      CHECK((name.starts_with("--") || contains(help[name], "runnel " + name + ' ')));
      for (std::string word; words >> word && word != "--" && word != "#";) {
        CHECK((!word.starts_with("--") || std::regex_search(help[name], std::regex(word + R"((?![\w-]))"))));
      }
    }
  }
  CHECK(contains(help["bench"], "runnel bench "));
}

}  // namespace
}  // namespace runnel::test
