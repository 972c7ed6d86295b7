#pragma once

// The commands of `runnel`. Each returns the exit status, or throws Error.

#include <cstdint>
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
  std::string compiler;                ///< In place of CXX, if not empty.
  bool verbose = false;
  bool profile = false;
  bool mpi = false;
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
  std::string kernel;   ///< Empty for all.
  std::string backend;  ///< Of SPIR-V.
  std::string output;   ///< Empty for standard output.
  std::string depfile;
};

int compile(const CompileRequest& request);

int devices(bool as_json);

struct SelftestRequest {
  DeviceOptions device;  ///< Without a backend, all those of the best device.
  std::string only;      ///< Part of the names of the checks and timings to run.
  std::string json;
};

int selftest(const SelftestRequest& request);

struct CacheRequest {
  bool clear = false;
  bool tuning = false;  ///< Clear the tuning files too.
};

int cache(const CacheRequest& request);

/// One kernel or ready algorithm of a chain.
struct StepRequest {
  std::string kernel;
  std::vector<std::string> words{};   ///< NAME=VALUE. In the first step, a file may come before them.
  std::string shape{};                ///< Empty for the inputs' broadcast shape.
  std::vector<std::string> starts{};  ///< NAME=FILE for outputs.
  bool resize = false;
};

struct ApplyRequest {
  std::vector<StepRequest> steps;
  CompileOptions source;
  std::int64_t rounds = 0;         ///< The value of --steps, or 0.
  std::vector<std::string> feeds;  ///< OUTPUT:INPUT
  std::int64_t every = 0;          ///< The rounds from one frame to the next, or 0.
  DeviceOptions device;
  int bits = 0;  ///< Per channel of a PNG; 0 follows the inputs.
  bool dry_run = false;
  bool compare = false;
  double allow_differing = 0;  ///< In percent.
};

int apply(const ApplyRequest& request);

/// Built-in workloads, or the user's kernel or program.
struct SubjectRequest {
  std::vector<std::string> words;  ///< The file, then NAME=VALUE for its parameters.
  CompileOptions source;
  std::string kernel;
  bool resize = false;
  std::vector<std::string> workloads;  ///< Empty for all.
  std::vector<std::string> shapes;
  // For a program:
  std::vector<std::string> library_dirs;
  std::vector<std::string> libraries;
  std::vector<std::string> arguments;  ///< With no words, the whole command.
  std::vector<std::string> chain;      ///< The words of a `runnel apply` with several steps.
  double timeout = 120;                ///< Of each run, in seconds.
};

struct BenchRequest {
  SubjectRequest subject;
  std::vector<std::string> backends;  ///< Empty for all.
  std::vector<std::string> storages;  ///< Empty for all.
  double seconds = 1;
  double allow_differing = 0;  ///< In percent.
  bool tune = false;
  std::string json;
  std::string html;
  std::vector<std::string> compare;  ///< None, or two reports.
};

int bench(const BenchRequest& request);

struct TuneRequest {
  SubjectRequest subject;
  DeviceOptions device;
  double seconds = 10;
};

int tune_kernels(const TuneRequest& request);

}  // namespace runnel::tool
