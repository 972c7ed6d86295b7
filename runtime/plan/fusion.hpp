#pragma once

// Fusion joins neighbours in the queue and never reorders them. A launch joins the group after it
// only if that group reads its result, so every launch still does its work.
//
//   t = a * 2; r = t + b;          becomes   r = a * 2 + b             t is stored only if it is still needed
//   t = a * 2; r = t[i] - t[j];    becomes   r = a[i] * 2 - a[j] * 2   if t is cheap and not needed

#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/plan/launch.hpp"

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
