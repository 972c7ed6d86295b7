#pragma once

// What the tests of files share.

#include <doctest/doctest.h>

#include <runnel/io.hpp>
#include <string>
#include <vector>

#include "tests/support/command.hpp"
#include "tests/support/numpy.hpp"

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
  CHECK_MESSAGE(contains(text, part), "\"", text, "\" lacks \"", part, "\"");
}

/// Runs Python with NumPy imported as `np`.
inline void run_numpy(const Workspace& workspace, const std::string& program) {
  const CommandResult result = workspace.run(
      {python_with_numpy(workspace).value_or("python3"), "-c", "import numpy as np\n" + program});
  REQUIRE_MESSAGE(result.status == 0, result.err);
}

}  // namespace runnel::test
