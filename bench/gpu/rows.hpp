#pragma once

// The work that the benchmark times, each with an answer computed on the host.

#include <functional>
#include <optional>
#include <runnel/device.hpp>
#include <span>
#include <string>
#include <vector>

#include "bench/gpu/peer.hpp"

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

}  // namespace runnel::bench
