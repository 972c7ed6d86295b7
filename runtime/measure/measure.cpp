#include <algorithm>
#include <chrono>
#include <cmath>
#include <runnel/measure.hpp>

#include "runtime/calls/access.hpp"
#include "runtime/measure/instruments.hpp"

namespace runnel {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxBatch = 1 << 20;
constexpr double kWinningLead = 0.05;
/// Below the winning lead, so that the choice of clock cannot decide a race.
constexpr double kTimerTolerance = 0.03;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  const double place = share * static_cast<double>(values.size() - 1);
  return std::lerp(values[static_cast<std::size_t>(place)],
                   values[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
}

/// One batch, in seconds per call by each clock.
struct Sample {
  double host = 0;
  double device = 0;  ///< Zero without a timer.
};

Sample time_on_host(const Contender& contender, int calls) {
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < calls; ++i) {
    contender.call();
  }
  return {seconds_since(start) / calls};
}

template <typename Work>
auto with_driver(const Device& device, Work work) {
  detail::DeviceState& state = detail::Access::state(device);
  const auto lock = state.lock();
  return state.with_driver(work);
}

Sample time_batch(const Contender& contender, int calls) {
  if (!contender.device) {
    return time_on_host(contender, calls);
  }
  const Device& device = *contender.device;
  with_driver(device, [](Driver& driver) { driver.mark_time(); });
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < calls; ++i) {
    contender.call();
    device.flush();
  }
  with_driver(device, [](Driver& driver) { driver.mark_time(); });
  device.finish();
  const double host = seconds_since(start);
  return {host / calls,
          with_driver(device, [](Driver& driver) { return driver.seconds_between_marks(); }) / calls};
}

Timing warm_up(const Contender& contender, const MeasureOptions& options) {
  if (contender.device) {
    contender.device->finish();
  }
  Timing timing;
  timing.first = time_batch(contender, 1).host;
  // One slow batch may be a pause of the machine, so it takes two in a row to settle the size.
  for (int long_batches = 0; long_batches < 2 && timing.batch < kMaxBatch;) {
    const double each = time_batch(contender, timing.batch).host;
    if (each * timing.batch >= options.batch_seconds) {
      ++long_batches;
      continue;
    }
    long_batches = 0;
    const double wanted = std::ceil(1.25 * options.batch_seconds / std::max(each, 1e-9));
    timing.batch = static_cast<int>(std::min({wanted, 10.0 * timing.batch, double{kMaxBatch}}));
  }
  return timing;
}

}  // namespace

void summarise(Timing& timing) {
  timing.median = quantile(timing.samples, 0.5);
  timing.best = quantile(timing.samples, 0);
  timing.spread = quantile(timing.samples, 0.75) - quantile(timing.samples, 0.25);
}

std::vector<Timing> measure(const std::vector<Contender>& contenders, const MeasureOptions& options) {
  if (options.min_rounds < 1 || options.max_rounds < options.min_rounds) {
    throw ArgumentError("measure needs 1 <= min_rounds <= max_rounds");
  }
  std::vector<Timing> timings;
  timings.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    timings.push_back(warm_up(contender, options));
  }

  std::vector<std::vector<double>> device_samples(contenders.size());
  const Clock::time_point start = Clock::now();
  for (int round = 0; round < options.min_rounds ||
                      (round < options.max_rounds && seconds_since(start) < options.max_seconds);
       ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      // Every other round runs backwards, so that nobody always follows the same neighbour.
      const std::size_t i = round % 2 == 0 ? turn : contenders.size() - 1 - turn;
      const Sample sample = time_batch(contenders[i], timings[i].batch);
      timings[i].samples.push_back(sample.host);
      device_samples[i].push_back(sample.device);
    }
  }

  for (std::size_t i = 0; i < timings.size(); ++i) {
    Timing& timing = timings[i];
    const double host = quantile(timing.samples, 0.5);
    timing.device_timer = quantile(device_samples[i], 0) > 0 &&
                          std::abs(quantile(device_samples[i], 0.5) - host) <= kTimerTolerance * host;
    if (timing.device_timer) {
      timing.samples = device_samples[i];
    }
    summarise(timing);
  }
  return timings;
}

bool clearly_faster(const Timing& a, const Timing& b) {
  constexpr std::size_t kFewestSamples = 5;
  constexpr double kOnePercentDeviate = 2.326;
  if (std::min(a.samples.size(), b.samples.size()) < kFewestSamples ||
      a.median > (1 - kWinningLead) * b.median) {
    return false;
  }
  double wins = 0;  // Mann and Whitney's U.
  for (const double ours : a.samples) {
    for (const double theirs : b.samples) {
      wins += ours < theirs ? 1 : ours == theirs ? 0.5 : 0;
    }
  }
  const auto n = static_cast<double>(a.samples.size());
  const auto m = static_cast<double>(b.samples.size());
  return wins - 0.5 - n * m / 2 > kOnePercentDeviate * std::sqrt(n * m * (n + m + 1) / 12);
}

}  // namespace runnel
