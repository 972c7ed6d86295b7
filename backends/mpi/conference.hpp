#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "backends/mpi/job.hpp"

namespace runnel::ranks {

/// Keeps the ranks in step. Each notes what it does, and they compare notes before any message, so none
/// ever waits for one that will not come. A failure on any rank loses the device on all, and a difference all
/// devices of the job.
class Conference {
 public:
  /// `device` counts the job's devices from 1.
  Conference(Job& job, std::uint64_t device) : job_(job), device_(device) {}

  [[nodiscard]] Ranks& ranks() const { return *job_.ranks; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int count() const { return count_; }

  /// `digest` stands for all about a step that must be the same on every rank.
  void note(std::string_view step, std::uint64_t digest);
  /// Throws DeviceLostError unless all ranks have noted the same steps, and none has failed.
  void agree();
  void require_alive() const;
  /// The last agreement. Whoever is still at work is told of a difference.
  void close(std::string_view step) noexcept;

  /// Runs work on this rank's own device. What it throws is kept for `agree`, and later work is left out.
  template <typename Work>
  void locally(Work work) {
    try {
      if (failure_.empty()) {
        work();
      }
    } catch (const std::exception& error) {
      failure_ = std::string("failed: ") + error.what();
    }
  }

  /// Gives each rank the texts of all. Only after `agree`.
  [[nodiscard]] std::vector<std::string> share_text(const std::string& own);

 private:
  static constexpr std::size_t kMostSteps = 32;

  struct Step {
    std::uint64_t digest = 0;
    std::array<char, 56> name{};
  };
  struct Notes {
    std::array<Step, kMostSteps> steps{};
    std::size_t count = 0;
    std::uint64_t device = 0;
  };

  template <typename Value>
  [[nodiscard]] std::vector<Value> from_all(const Value& own);
  [[nodiscard]] std::string first_difference();

  Job& job_;
  std::uint64_t device_;
  int rank_ = ranks().rank();
  int count_ = ranks().count();
  Notes notes_;  ///< Since the last agreement.
  std::string failure_;
  std::string loss_;
};

/// Of one text for each rank, the first that is not empty, after the name of its rank.
[[nodiscard]] std::string first_with_rank(const std::vector<std::string>& texts);

}  // namespace runnel::ranks
