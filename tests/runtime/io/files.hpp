#pragma once

// What the tests of files share.

#include <doctest/doctest.h>

#include <runnel/io.hpp>
#include <string>
#include <vector>

#include "tests/support/command.hpp"

namespace runnel::test {

template <typename T>
[[nodiscard]] std::vector<T> values_of(const io::Array& array) {
  const auto* first = reinterpret_cast<const T*>(array.bytes.data());
  return {first, first + array.bytes.size() / sizeof(T)};
}

/// The message with which `work` fails, or "no error".
template <typename Work>
[[nodiscard]] std::string file_error(Work work) {
  try {
    work();
  } catch (const io::FileError& error) {
    return error.what();
  }
  return "no error";
}

[[nodiscard]] inline std::string load_error(const std::string& path, const io::LoadOptions& options = {}) {
  return file_error([&] { static_cast<void>(io::read(path, options)); });
}

inline void check_contains(const std::string& text, const std::string& part) {
  CHECK_MESSAGE(contains(text, part), '"', text, "\" lacks \"", part, '"');
}

/// Runs Python with NumPy imported as `np`. Debian's package serves the system's interpreter only.
inline void run_numpy(const Workspace& workspace, const std::string& program) {
  const bool system =
      workspace.run({"/usr/bin/python3", "-c", "import importlib.util as u; exit(not u.find_spec('numpy'))"})
          .status == 0;
  const CommandResult result =
      workspace.run({system ? "/usr/bin/python3" : "python3", "-c", "import numpy as np\n" + program});
  REQUIRE_MESSAGE(result.status == 0, result.err);
}

}  // namespace runnel::test
