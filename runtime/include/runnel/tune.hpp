#pragma once

#include <cstdint>
#include <functional>
#include <runnel/device.hpp>
#include <string>
#include <vector>

namespace runnel {

struct TuneOptions {
  /// No trial starts later than this. The best choice so far is kept.
  double max_seconds = 10;
  /// Whether to keep the choices in the cache folder, for devices opened later in the same way.
  bool save = true;
};

/// A kernel or a Tunable, at one size.
struct TunedKernel {
  std::string name;
  std::int64_t elements = 0;
  std::string schedule{};  ///< For people, such as "backend=compute walk=64". Empty for the defaults.
};

struct Tuning {
  std::vector<TunedKernel> kernels{};
  double default_seconds = 0;  ///< Per call of the work.
  double tuned_seconds = 0;
  int trials = 0;
  bool complete = false;  ///< The search ended before the time did.
  std::string file{};     ///< Where the choices were saved.
};

/// Finds the fastest backend, storage and schedule for each kernel that `work` calls on the device,
/// at the sizes that it calls them, and the best value of each Tunable that it asks for. `work` runs many
/// times, so it must be safe to repeat.
///
/// A backend or storage that the device or the call names is kept. A choice replaces the default only
/// if it is clearly faster, and the device uses it from then on. Float results may round differently.
/// Throws ArgumentError if `work` calls no kernel, and Error if saving fails. Exceptions from `work`
/// pass through, and leave the device's choices as they were.
RUNNEL_EXPORT Tuning tune(const Device& device, const std::function<void()>& work,
                          const TuneOptions& options = {});

}  // namespace runnel
