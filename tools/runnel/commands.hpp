#pragma once

// The commands of `runnel`. Each returns the exit status, or throws Error.

#include <runnel/module.hpp>
#include <string>
#include <vector>

namespace runnel::tool {

struct RunRequest {
  std::vector<std::string> files;
  CompileOptions source;
  std::string backend;  ///< Empty leaves the choice to the environment.
  std::vector<std::string> library_dirs;
  std::vector<std::string> libraries;
  std::vector<std::string> arguments;  ///< For the program.
  bool verbose = false;
};

/// Becomes the program, so it returns only by throwing.
int run(const RunRequest& request);

struct CheckRequest {
  std::vector<std::string> files;
  CompileOptions source;
};

int check(const CheckRequest& request);

struct CompileRequest {
  std::string file;
  CompileOptions source;
  std::string emit;
  std::string kernel;  ///< Empty for all.
  std::string output;  ///< Empty for standard output.
  std::string depfile;
};

int compile(const CompileRequest& request);

int devices(bool as_json);

}  // namespace runnel::tool
