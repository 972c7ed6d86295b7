#pragma once

// A launch joins the group after it if that group reads its result or one of its inputs. Every launch still
// does its work.
//
//   t = a * 2; r = t + b;          becomes   r = a * 2 + b             t is stored only if it is still needed
//   t = a * 2; r = t[i] - t[j];    becomes   r = a[i] * 2 - a[j] * 2   if t is cheap and not needed

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/plan/launch.hpp"

namespace runnel {

/// The launches `[begin, end)` of a queue.
struct Step {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::optional<Launch>
      fused{};  ///< All of them in one, if there are several. Its constants start with theirs.

  [[nodiscard]] const Launch& launch(const std::vector<Launch>& queue) const {
    return fused ? *fused : queue[begin];
  }
};

/// Covers the queue with steps, in order. It may first move a launch past others that it has nothing to do
/// with. It notes in the last launch of each why it ends there.
[[nodiscard]] std::vector<Step> plan_steps(std::vector<Launch>& queue, PassKernels& kernels, bool fuse);

}  // namespace runnel
