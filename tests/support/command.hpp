#pragma once

// Runs programs as a user at a shell would.

#include <string>
#include <vector>

#include "runtime/support/cache.hpp"

namespace runnel::test {

struct CommandResult {
  int status = 0;
  std::string out;
  std::string err;
};

/// A scratch folder that commands run in. It also holds their cache.
class Workspace {
 public:
  [[nodiscard]] std::string path(const std::string& name) const { return folder_.path() + '/' + name; }
  /// Makes the folders that it needs.
  void write(const std::string& name, const std::string& text) const;
  [[nodiscard]] std::string read(const std::string& name) const;

  /// `variables` are "NAME=VALUE". No RUNNEL_, BRT_ or CXXFLAGS variable is inherited, but for
  /// RUNNEL_GL_DEBUG.
  [[nodiscard]] CommandResult run(const std::vector<std::string>& words,
                                  const std::vector<std::string>& variables = {}) const;
  /// Runs the `runnel` of this build.
  [[nodiscard]] CommandResult runnel(std::vector<std::string> words,
                                     const std::vector<std::string>& variables = {}) const;

 private:
  ScratchFolder folder_;
};

[[nodiscard]] inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

[[nodiscard]] std::string source_path(const std::string& relative);
[[nodiscard]] std::string build_path(const std::string& relative);

}  // namespace runnel::test
