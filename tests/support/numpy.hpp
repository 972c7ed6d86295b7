#pragma once

#include <optional>
#include <string>

#include "tests/support/command.hpp"

namespace runnel::test {

/// An interpreter that has NumPy, if there is one. Debian's package serves the system's interpreter only.
[[nodiscard]] inline std::optional<std::string> python_with_numpy(const Workspace& workspace) {
  const std::string probe = "import importlib.util as u; exit(not u.find_spec('numpy'))";
  for (const char* python : {"/usr/bin/python3", "python3"}) {
    if (workspace.run({"env", python, "-c", probe}).status == 0) {
      return python;
    }
  }
  return std::nullopt;
}

}  // namespace runnel::test
