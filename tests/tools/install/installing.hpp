#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <sstream>

#include "tests/support/command.hpp"

namespace runnel::test {

/// Returns the standard output of a command that must succeed. Its kernels run on the fragment backend.
inline std::string succeed(const Workspace& workspace, const std::vector<std::string>& words,
                           std::vector<std::string> variables = {}) {
  variables.insert(variables.begin(), "RUNNEL_BACKEND=fragment");
  const CommandResult result = workspace.run(words, variables);
  INFO(words.front(), ": ", result.out, result.err);
  REQUIRE(result.status == 0);
  return result.out;
}

/// Returns the tree's new place.
inline std::string install_and_move(const Workspace& workspace, const std::string& name) {
  succeed(workspace, {"cmake", "--install", build_path(""), "--prefix", workspace.path("staged")});
  std::filesystem::rename(workspace.path("staged"), workspace.path(name));
  return workspace.path(name);
}

inline std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

}  // namespace runnel::test
