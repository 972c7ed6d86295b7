#include "tools/runnel/bench/timing.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

namespace runnel::tool {

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void note_difference(Entry& entry, const workloads::Difference& difference, double share) {
  constexpr double kLargestInJson = std::numeric_limits<double>::max();
  entry.differing = difference.differing;
  entry.largest_difference = std::min(difference.largest, kLargestInJson);
  entry.agrees = difference.within(share);
}

void time_entries(Case& result, const std::vector<Contender>& contenders, const Report& report,
                  double seconds) {
  const std::vector<Timing> timings = measure(contenders, {.max_seconds = seconds, .min_rounds = 7});
  for (std::size_t i = 0; i < timings.size(); ++i) {
    Entry& entry = result.entries[i];
    entry.kernel = timings[i];
    entry.compile = std::max(0.0, entry.compile - entry.kernel.median);
    entry.bandwidth = static_cast<double>(result.bytes) / entry.kernel.median;
    const double copy_bandwidth = report.devices[entry.device].copy_bandwidth;
    entry.copy_share = copy_bandwidth > 0 ? entry.bandwidth / copy_bandwidth : 0;
  }
  judge(result);
}

}  // namespace runnel::tool
