#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "runtime/support/process.hpp"
#include "tools/runnel/commands.hpp"

namespace runnel::tool {

/// The tree that holds this program in bin/, beside include/ and lib/.
[[nodiscard]] std::filesystem::path installation_root();

/// Translates, compiles and links the files of one `runnel run`.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(const RunRequest& request);

  /// Stands for all that decides the program, except the contents of files.
  [[nodiscard]] std::string recipe_key() const;

  /// Writes the program. Returns the files that it depends on: those that were read, and those
  /// that would be read in their place, or found by `__has_include`, if they existed. Throws CompileError
  /// with the diagnostics.
  std::set<std::string> build(const std::string& program) const;

 private:
  struct Job {
    std::string shown_name;
    /// Ways to compile the file, of which the first that works is taken.
    std::vector<std::vector<std::string>> commands;
    std::string object;
    ProcessResult result{};
  };

  [[nodiscard]] Job make_job(const std::string& file, const std::string& source, const std::string& folder,
                             std::size_t index) const;
  [[nodiscard]] std::string translate(const std::string& file, const std::string& folder,
                                      std::set<std::string>& inputs) const;
  /// Where the user may have a header with the name of one that is generated from `file`.
  [[nodiscard]] std::vector<std::string> rivals_of(const std::string& file, const std::string& header) const;
  void compile_all(std::vector<Job>& jobs) const;
  void link(const std::vector<Job>& jobs, const std::string& program) const;
  [[nodiscard]] std::vector<std::string> search_path(const std::vector<std::string>& flags) const;
  [[nodiscard]] std::set<std::string> probed_headers(std::set<std::string> inputs) const;
  void add_alternatives(std::set<std::string>& inputs) const;
  [[nodiscard]] ProcessResult run_compiler(const std::vector<std::string>& arguments) const;

  RunRequest request_;
  std::filesystem::path root_ = installation_root();
  HostCompiler compiler_ = find_host_compiler(request_.compiler);
  std::vector<std::string> user_flags_;
  bool has_brook_files_ = false;
};

}  // namespace runnel::tool
