#pragma once

// The work that runnel-bench-gpu and `runnel selftest` time, each with an answer computed on the host.

#include <functional>
#include <optional>
#include <runnel/device.hpp>
#include <span>
#include <string>
#include <vector>

#include "tools/rows/job.hpp"

namespace runnel::bench {

/// A row's work on one of Runnel's devices, with its inputs uploaded.
struct Run {
  std::function<AnyStream()> call;  ///< Gives the result.
  std::function<void()> restore{};  ///< Puts back the input of work in place.
};

struct Work {
  std::function<Run(const Device&)> prepare;
  std::optional<Job> job{};  ///< The same for a peer.
  /// The least traffic with device memory, or 0 where that is not what bounds the time.
  double bytes = 0;
  /// The result's first 32-bit words, which `is_right` judges.
  std::size_t result_words = 0;
  std::function<bool(std::span<const std::uint32_t>)> is_right;
};

struct Row {
  std::string name;
  std::function<Work()> make;  ///< Builds the inputs and the answer, which may take seconds.
};

/// The first row is a copy of the largest size. `small` gives sizes that only show that everything works.
[[nodiscard]] std::vector<Row> gpu_rows(bool small);

/// The chief kinds of work, each on about 2^power elements. The power is even, and the first row is a copy.
[[nodiscard]] std::vector<Row> brief_rows(int power);

/// Waits for a call's result, and judges it.
[[nodiscard]] bool is_right(const Work& work, const AnyStream& result);

}  // namespace runnel::bench
