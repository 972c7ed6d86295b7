#pragma once

#include <functional>
#include <optional>
#include <runnel/device.hpp>
#include <vector>

namespace runnel {

struct MeasureOptions {
  /// No round starts later than this, once `min_rounds` are done. The warm-up does not count.
  double max_seconds = 1;
  int min_rounds = 5;
  int max_rounds = 50;
  /// Quicker work is repeated until a batch takes this long.
  double batch_seconds = 0.004;
};

/// All times are in seconds per call.
struct Timing {
  double median = 0;
  double best = 0;
  double spread = 0;              ///< The distance between the quartiles.
  double first = 0;               ///< The first call, which also compiles and allocates. Not a sample.
  int batch = 1;                  ///< Calls per sample.
  bool device_timer = false;      ///< The samples are from GPU timers, which agreed with the host's clock.
  std::vector<double> samples{};  ///< One per round.
};

/// Work to be timed. With a device, each call is flushed, so that none is fused with the next, and
/// each batch is timed until the device has finished it.
struct Contender {
  std::function<void()> call;
  std::optional<Device> device{};
};

/// Warms every contender up, then times them in interleaved rounds, so that drift in the machine's
/// speed meets all alike. Their exceptions pass through. Throws ArgumentError for invalid options.
[[nodiscard]] RUNNEL_EXPORT std::vector<Timing> measure(const std::vector<Contender>& contenders,
                                                        const MeasureOptions& options = {});

[[nodiscard]] inline Timing measure(const Device& device, std::function<void()> call,
                                    const MeasureOptions& options = {}) {
  return measure(std::vector<Contender>{{std::move(call), device}}, options).front();
}

[[nodiscard]] inline Timing measure(std::function<void()> call, const MeasureOptions& options = {}) {
  return measure(std::vector<Contender>{{std::move(call)}}, options).front();
}

/// Whether `a` beats `b` by more than the noise: its median is at least 5% lower, and a rank-sum
/// test gives less than a 1% chance of so large a lead between equals. That takes five samples each.
[[nodiscard]] RUNNEL_EXPORT bool clearly_faster(const Timing& a, const Timing& b);

}  // namespace runnel
