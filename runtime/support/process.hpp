#pragma once

#include <string>
#include <vector>

namespace runnel {

/// Where a child's standard output and standard error go.
enum class ProcessOutput {
  kInherit,  ///< To ours. It also shares our standard input, which the other choices keep from it.
  kCapture,  ///< Both into ProcessResult::output.
  kToError,  ///< Both to our standard error.
};

struct ProcessResult {
  int status = 0;  ///< The exit status, or 128 plus `signal`.
  int signal = 0;  ///< The signal that ended it, or 0.
  std::string output;
};

/// Runs `arguments[0]`, found on PATH unless it has a slash, and waits. No shell sees the arguments.
/// Throws Error if the program cannot be started.
[[nodiscard]] ProcessResult run_process(const std::vector<std::string>& arguments,
                                        ProcessOutput output = ProcessOutput::kInherit);

/// The path of an executable file, searched for as a shell would, or "" if there is none.
[[nodiscard]] std::string find_program(const std::string& name);

struct HostCompiler {
  std::vector<std::string> command;  ///< The program's path, then any further words of CXX.
  std::string identity;              ///< For cache keys: changes when the compiler is replaced.
};

/// The compiler that `named` or CXX names, or else the first of c++, g++ and clang++ on PATH. Starts no
/// process. Throws Error, with the way out, if there is none.
[[nodiscard]] HostCompiler find_host_compiler(const std::string& named = "");

}  // namespace runnel
