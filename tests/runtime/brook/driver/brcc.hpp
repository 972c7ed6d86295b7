#pragma once

#include <doctest/doctest.h>

#include "tests/support/command.hpp"

namespace runnel::test {

inline constexpr const char* kCopyKernel = "kernel void copy(float a<>, out float b<>) { b = a; }\n";

inline CommandResult brcc(const Workspace& workspace, std::vector<std::string> words) {
  words.insert(words.begin(), build_path("bin/brcc"));
  return workspace.run(words);
}

/// Returns the standard output of a command that must succeed.
inline std::string output_of(const CommandResult& result) {
  INFO(result.out, result.err);
  REQUIRE(result.status == 0);
  return result.out;
}

/// Runs the C++ compiler with this build's Brook headers.
inline CommandResult compile_cpp(const Workspace& workspace, std::vector<std::string> words) {
  words.insert(words.begin(), {"c++", "-I.", "-I", build_path("include")});
  return workspace.run(words);
}

/// The same, and links with this build's Brook library.
inline void link_cpp(const Workspace& workspace, std::vector<std::string> words) {
  words.insert(words.end(),
               {"-L", build_path("lib"), "-Xlinker", "-rpath", "-Xlinker", build_path("lib"), "-lbrook"});
  output_of(compile_cpp(workspace, words));
}

}  // namespace runnel::test
