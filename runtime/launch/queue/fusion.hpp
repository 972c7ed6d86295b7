#pragma once

// Fusion joins neighbours in the queue and never reorders them. A launch joins the group after it
// only if that group reads its result, so every launch still does its work.

#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/launch/queue/launch.hpp"

namespace runnel {

/// The launches `[begin, end)` of a queue.
struct Step {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::unique_ptr<Launch> fused{};  ///< All of them in one, if there are several.
};

/// Covers the queue with steps, in order, and notes in the last launch of each why it ends there.
[[nodiscard]] std::vector<Step> plan_steps(std::vector<Launch>& queue, PassKernels& kernels, bool fuse);

}  // namespace runnel
