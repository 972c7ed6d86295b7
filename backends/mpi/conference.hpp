#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <runnel/ranks.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::ranks {

/// Keeps the ranks in step. Each notes what it does, and they compare notes before any message, so none
/// ever waits for one that will not come. A difference, or a failure on any rank, loses the device on all.
class Conference {
 public:
  explicit Conference(std::unique_ptr<Ranks> ranks);
  Conference(const Conference&) = delete;
  Conference& operator=(const Conference&) = delete;
  ~Conference();

  [[nodiscard]] Ranks& ranks() const { return *ranks_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int count() const { return count_; }

  /// `digest` stands for all about a step that must be the same on every rank.
  void note(std::string_view step, std::uint64_t digest);
  /// Throws DeviceLostError unless all ranks have noted the same steps, and none has failed.
  void agree();
  void require_alive() const;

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

  /// See runnel::first_problem.
  [[nodiscard]] std::string first_problem(const std::string& problem);

 private:
  static constexpr std::size_t kMostSteps = 32;

  struct Step {
    std::uint64_t digest = 0;
    std::array<char, 56> name{};
  };
  struct Notes {
    std::array<Step, kMostSteps> steps{};
    std::size_t count = 0;
  };

  template <typename Value>
  [[nodiscard]] std::vector<Value> from_all(const Value& own);
  [[nodiscard]] std::string first_difference();
  void close() noexcept;

  std::unique_ptr<Ranks> ranks_;
  int rank_ = ranks_->rank();
  int count_ = ranks_->count();
  Notes notes_;  ///< Since the last agreement.
  std::string failure_;
  std::string loss_;
};

}  // namespace runnel::ranks
