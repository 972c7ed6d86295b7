#include "backends/gl/submissions.hpp"

#include <algorithm>

namespace runnel::gl {

WorkBound widened(const WorkBound& least, double rate) {
  // Watchdogs allow a second or more. Scattered reads and doubles can be 50 times slower than their count.
  constexpr double kSubmissionSeconds = 0.01;
  constexpr double kMostGain = 256;
  if (least.work == kNever) {
    return least;
  }
  const auto gain = static_cast<std::int64_t>(
      std::clamp(rate * kSubmissionSeconds / static_cast<double>(least.work), 1.0, kMostGain));
  return {.work = gain * least.work, .least_texels = gain * least.least_texels};
}

std::int64_t rows_within(const WorkBound& bound, const Layout& grid, double texel_work) {
  const double row_work = texel_work * grid.width;
  if (row_work * grid.height <= static_cast<double>(bound.work)) {
    return grid.height;
  }
  return std::max(static_cast<std::int64_t>(static_cast<double>(bound.work) / row_work),
                  ceil_div<std::int64_t>(bound.least_texels, grid.width));
}

void Submissions::admit(const State& state, const WorkBound& bound, double work) {
  if (waiting_ > 0 && waiting_ + work > static_cast<double>(bound.work)) {
    state.gl().Flush();
    state.check_queued_work();
    waiting_ = 0;
  }
  waiting_ += work;
}

}  // namespace runnel::gl
