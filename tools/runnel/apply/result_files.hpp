#pragma once

#include <csignal>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "runtime/support/output_files.hpp"
#include "tools/runnel/apply/chain.hpp"

namespace runnel::tool {

/// The files that a chain writes. Each goes to the disk at once under a temporary name, and none takes its
/// place before `commit`. The chain must outlive it.
///
/// While frames wait, a first interruption is only noted, so that they can be removed.
class ResultFiles {
 public:
  /// `bits` is the value of --bits, or 0.
  ResultFiles(const Chain& chain, int bits);
  ResultFiles(const ResultFiles&) = delete;
  ResultFiles& operator=(const ResultFiles&) = delete;
  ~ResultFiles();

  /// `results` are those of `Chain::results_after(done)`.
  void add(std::int64_t done, const std::vector<workloads::Array>& results);

  /// Throws Error if a signal has asked the command to end.
  static void stop_if_interrupted();

  /// Writes what is piped to standard output, and then puts all files in place.
  void commit();

 private:
  void catch_signal(int signal);

  const Chain& chain_;
  int bits_;
  OutputFiles files_;
  std::string piped_;
  std::vector<std::string> notes_;  ///< Of the first frame that has any, and of the other files.
  std::int64_t noted_frames_ = 0;
  std::vector<std::pair<int, struct sigaction>> earlier_actions_;
};

}  // namespace runnel::tool
