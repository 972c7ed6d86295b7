#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/backend/schedule.hpp"
#include "runtime/plan/contents.hpp"
#include "runtime/plan/foreign.hpp"
#include "runtime/plan/pass_kernel.hpp"
#include "runtime/support/memo.hpp"

namespace runnel {

/// A checked kernel call, as it waits in a device's queue.
struct Launch {
  PassKernelRef kernel;
  Backend backend = Backend::kAuto;
  Schedule schedule{};
  Coordinates domain{};
  std::vector<View> views{};  ///< One per parameter; null for constants.
  std::vector<std::uint64_t> constants{};
  /// Its gathers visit each element about once, so a producer fused into them does no extra work.
  bool reads_once = false;
  /// It gathers one element at indices that follow from its own, so it is worth fusing into any gather.
  bool only_moves_indices = false;
  bool overwrites = false;         ///< See LaunchOptions.
  bool is_queued = false;          ///< It came through a device's queue, which orders the passes at its end.
  std::string_view why_unfused{};  ///< With the next launch; set by the planner.
  std::shared_ptr<const ForeignWork> foreign{};
  /// If not zero, it is the same for launches that differ only in constants, backend, `overwrites` and in
  /// which streams of the same extents they use.
  std::uint64_t form = 0;
  std::string_view call{};  ///< The user's, if the device has observers.
  std::uint32_t turn = 0;   ///< Its place in the queue before the Planner moved any.

  [[nodiscard]] const std::string& name() const { return kernel->code.signature.name; }
  [[nodiscard]] ParameterKind kind(std::size_t slot) const { return kernel->code.parameters()[slot].kind; }
  /// Whether it writes every element of that view.
  [[nodiscard]] bool fills(std::size_t slot) const {
    return kind(slot) == ParameterKind::kOutput || (overwrites && kind(slot) == ParameterKind::kScatter);
  }
  /// Whether it writes all of that stream, so that nothing of the old value remains.
  [[nodiscard]] bool replaces(std::size_t slot) const { return fills(slot) && views[slot].is_whole(); }

  /// How many parameters have the same stream as this one.
  [[nodiscard]] std::ptrdiff_t times_bound(std::size_t slot) const {
    return std::ranges::count(views, views[slot].contents, &View::contents);
  }

  /// Takes one view per parameter of the kernel's draft, and keeps those that it still has.
  void bind(const std::vector<View>& draft_views) {
    views.clear();
    views.reserve(kernel->draft_slots.size());
    for (const std::int32_t slot : kernel->draft_slots) {
      views.push_back(draft_views[slot]);
    }
  }
};

/// The most lanes, up to `most`, that all of a launch's outputs can have.
[[nodiscard]] inline std::int32_t output_lanes(const Launch& launch, std::int32_t most) {
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    if (launch.kind(slot) == ParameterKind::kOutput) {
      most = std::min(most, widest_lanes(launch.views[slot].contents->type.size, launch.domain[0]));
    }
  }
  return most;
}

/// The memory of launches that have run, so that a loop of calls allocates none.
class SpareLaunches {
 public:
  /// A copy of `model`.
  [[nodiscard]] Launch copy(const Launch& model) {
    Launch launch;
    if (!spares_.empty()) {
      launch.views = std::move(spares_.back().views);
      launch.constants = std::move(spares_.back().constants);
      spares_.pop_back();
    }
    launch = model;
    return launch;
  }

  /// Lets go of the launch's streams.
  void retire(Launch& launch) {
    constexpr std::size_t kMostKept = 512;
    launch.views.clear();
    launch.foreign.reset();
    if (spares_.size() < kMostKept) {
      spares_.push_back({std::move(launch.views), std::move(launch.constants)});
    }
  }

 private:
  struct Spare {
    std::vector<View> views;
    std::vector<std::uint64_t> constants;
  };

  std::vector<Spare> spares_;
};

/// The pass kernels that a device has derived, by what they were derived from.
class PassKernels {
 public:
  /// `make` returns a PassKernel, or a draft of one.
  template <typename Make>
  PassKernelRef get(const Key& key, Make make) {
    return memo_.get(key, [&] { return std::make_shared<const PassKernel>(make()); });
  }

  /// A generated kernel that has yet to be adapted to its streams.
  template <typename Make>
  std::shared_ptr<const ir::Kernel> source(const Key& key, Make make) {
    return sources_.get(key, [&] { return std::make_shared<const ir::Kernel>(make()); });
  }

 private:
  Memo<PassKernelRef> memo_{1024};
  Memo<std::shared_ptr<const ir::Kernel>> sources_{256};
};

}  // namespace runnel
