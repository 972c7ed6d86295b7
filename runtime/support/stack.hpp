#pragma once

#include <functional>

namespace runnel {

/// Runs `work` with at least 4 MiB of stack: on this thread if it has that much left, and otherwise on a new
/// one, which it waits for. Exceptions pass through. Throws Error if that thread cannot start.
void run_with_ample_stack(const std::function<void()>& work);

/// The same for work that gives a result.
template <typename Work>
[[nodiscard]] auto with_ample_stack(Work work) {
  decltype(work()) result{};
  run_with_ample_stack([&] { result = work(); });
  return result;
}

}  // namespace runnel
