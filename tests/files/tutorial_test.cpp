#include <algorithm>
#include <filesystem>
#include <sstream>

#include "runtime/support/files.hpp"
#include "tests/files/files.hpp"
#include "tests/files/pictures.hpp"

namespace runnel::test {
namespace {

/// In the pattern, "..." stands for any text.
bool matches(std::string_view text, std::string_view pattern) {
  const std::size_t gap = pattern.find("...");
  if (gap == std::string_view::npos || !text.starts_with(pattern.substr(0, gap))) {
    return text == pattern;
  }
  for (std::size_t end = gap; end <= text.size(); ++end) {
    if (matches(text.substr(end), pattern.substr(gap + 3))) {
      return true;
    }
  }
  return false;
}

/// Runs each line that starts with "$ ", and compares what it prints with the lines below.
int run_console(const Workspace& workspace, std::string block) {
  int commands = 0;
  for (; !block.empty(); ++commands) {
    REQUIRE(block.starts_with("$ "));
    const std::size_t line_end = block.find('\n');
    const std::size_t next = std::min(block.find("\n$ "), block.size() - 1) + 1;
    const std::string command = block.substr(2, line_end - 2);
    const CommandResult result =
        workspace.run({"sh", "-c", "PATH=$0:$PATH; exec 2>&1; " + command, build_path("bin")});
    INFO(command, "\n", result.out);
    CHECK((result.status != 0) == contains(result.out, "runnel: error:"));
    CHECK(matches(result.out, block.substr(line_end + 1, next - line_end - 1)));
    block.erase(0, next);
  }
  return commands;
}

/// Backends may round a level differently.
void check_shown(const Workspace& workspace, const std::string& name) {
  const Picture made = png_samples(workspace.path(name));
  const Picture shown = png_samples(source_path("docs/images/tutorial/" + name));
  CHECK(made.columns == shown.columns);
  CHECK_MESSAGE(
      std::ranges::equal(made.samples, shown.samples, [](int a, int b) { return std::abs(a - b) <= 2; }),
      name);
}

TEST_CASE("the tutorial's commands print and draw what its page shows") {
  const Workspace workspace;
  std::filesystem::create_directory_symlink(source_path("docs"), workspace.path("docs"));
  std::istringstream page(read_file(source_path("docs/tutorial.md")));
  int commands = 0;
  for (std::string fence; std::getline(page, fence);) {
    std::string block;
    for (std::string line; fence.starts_with("```") && std::getline(page, line) && line != "```";) {
      block += line + '\n';
    }
    if (fence == "```c") {  // Its first line is a comment with the file's name.
      workspace.write(block.substr(3, block.find('\n') - 3), block);
    } else if (fence == "```console") {
      commands += run_console(workspace, block);
    }
  }
  CHECK(commands >= 8);
  for (const char* name : {"lake.png", "wrong.png", "soft.png"}) {
    check_shown(workspace, name);
  }
}

TEST_CASE("the page on files shows its example exactly as it is run") {
  CHECK(contains(read_file(source_path("docs/files.md")), read_file(source_path("docs/examples/files.cpp"))));
}

}  // namespace
}  // namespace runnel::test
