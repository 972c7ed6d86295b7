#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/runnel/bench/program/runs.hpp"

namespace runnel::tool {

/// A program on every setup.
class Contest {
 public:
  /// `share` of the numbers in a readback may differ. The command must outlive it.
  Contest(const ProgramCommand& command, const std::vector<Setup>& setups, double share);

  /// Checks that all agree, and then times them. Stops at a problem.
  void hold(double seconds, bool times_whole, const Report& report);
  /// Times the proposed mix beside the best GL entry.
  void try_mix(double seconds);

  [[nodiscard]] ProgramCase& result() { return result_; }
  /// Gives each kernel the backend and the storage of the entry that `mix` has for its call, or else of
  /// `usual`.
  [[nodiscard]] Choices choices_for(const std::map<std::string, std::size_t>& mix, std::size_t usual) const;
  /// Runs it once. Returns what is wrong with that run or its results, or "".
  [[nodiscard]] std::string check(const Arena& arena);

 private:
  [[nodiscard]] bool check_entries();
  [[nodiscard]] std::string explain_parting(std::size_t entry, const ProgramRun& run,
                                            const std::string& parting) const;
  /// Whether an entry has one, which is then the program's.
  bool note_problem();

  const ProgramCommand& command_;
  const std::vector<Setup>& setups_;
  double share_;
  std::vector<Arena> arenas_;
  ProgramCase result_;
  ProgramRun reference_;
  std::vector<WatchedKernel> kernels_;
};

}  // namespace runnel::tool
