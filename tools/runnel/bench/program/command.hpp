#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/support/cache.hpp"
#include "tools/runnel/commands.hpp"

namespace runnel::tool {

/// A program to measure from outside.
struct ProgramCommand {
  std::string title;
  std::vector<std::string> words;
  double timeout = 0;
  std::optional<CachedFile> built{};
};

/// Builds the program that the request names, or gives nothing if that is a kernel or the built-in workloads.
[[nodiscard]] std::optional<ProgramCommand> find_program_command(const SubjectRequest& request);

}  // namespace runnel::tool
