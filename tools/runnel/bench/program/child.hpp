#pragma once

#include <map>
#include <string>
#include <vector>

namespace runnel::tool {

using Variables = std::map<std::string, std::string>;

struct ChildOutcome {
  double seconds = 0;
  std::string problem{};  ///< As the end of a sentence about the program, such as "ended with status 1".
};

/// Runs a command with these variables beside ours, no input, and both outputs in a file. At the time limit
/// it is killed with all that it has started. Throws Error if it cannot start, or if we are interrupted.
[[nodiscard]] ChildOutcome run_child(const std::vector<std::string>& words, const Variables& variables,
                                     const std::string& output_file, double timeout);

}  // namespace runnel::tool
