#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/plan/fusion.hpp"

namespace runnel {

/// Plans queues as `plan_steps` does. A queue of the same form as a recent one gets that one's plan again,
/// with its own streams and constants.
class Planner {
 public:
  Planner(PassKernels& kernels, SpareLaunches& spares) : kernels_(kernels), spares_(spares) {}

  /// Replaces `steps`, and may reorder the queue.
  void plan(std::vector<Launch>& queue, bool fuse, std::vector<Step>& steps);

 private:
  /// Where a fused launch finds the stream for one of its slots.
  struct StreamSource {
    std::uint32_t slot = 0;
    std::uint32_t launch = 0;
    std::uint32_t launch_slot = 0;
  };

  /// Its fused launch has no streams, and only the constants that follow those of its launches.
  struct KnownStep {
    Step step;
    std::vector<StreamSource> sources{};
  };

  struct KnownPlan {
    std::vector<std::uint32_t> turns;  ///< Of the launches, in the order in which they run.
    std::vector<std::string_view> why_unfused;
    std::vector<KnownStep> steps;
  };

  /// All that a plan depends on, as text that is valid until the next call.
  [[nodiscard]] std::string_view describe(std::vector<Launch>& queue, bool fuse);
  [[nodiscard]] static KnownPlan remember(const std::vector<Launch>& queue, const std::vector<Step>& steps);
  void replay(const KnownPlan& plan, std::vector<Launch>& queue, std::vector<Step>& steps);

  struct UsedStream {
    const Contents* contents = nullptr;
    bool was_abandoned = false;
  };

  PassKernels& kernels_;
  SpareLaunches& spares_;
  Memo<KnownPlan> plans_{32};
  std::vector<UsedStream> streams_;  ///< Of the last queue, by Contents::number_in_plan.
  std::vector<std::uint32_t> description_;
  std::vector<Launch> reordered_;
};

}  // namespace runnel
