#include "backends/gl/run/submissions.hpp"

#include <algorithm>

#include "backends/shader/plan/footprint.hpp"

namespace runnel::gl {

shader::WorkBound widened(const shader::WorkBound& least, double rate) {
  // Watchdogs allow a second or more. Scattered reads and doubles can be 50 times slower than their count.
  constexpr double kSubmissionSeconds = 0.01;
  constexpr double kMostGain = 256;
  if (least.work == shader::kNever) {
    return least;
  }
  const auto gain = static_cast<std::int64_t>(
      std::clamp(rate * kSubmissionSeconds / static_cast<double>(least.work), 1.0, kMostGain));
  return {.work = gain * least.work, .least_texels = gain * least.least_texels};
}

double WorkEstimate::of_element(const Pass& pass) {
  if (work_ == 0 ||
      (has_loops_ && (pass.domain != domain_ || !std::ranges::equal(pass.constants, constants_)))) {
    work_ = 1 + (has_loops_ ? ir::forecast_work(kernel_, pass.constants, ir::positions_in(pass.domain))
                            : ir::straight_work(kernel_));
    constants_.assign(pass.constants.begin(), pass.constants.end());
    domain_ = pass.domain;
  }
  return work_;
}

void Submissions::admit(const State& state, const shader::WorkBound& bound, double work) {
  if (waiting_ > 0 && waiting_ + work > static_cast<double>(bound.work)) {
    state.gl().Flush();
    state.errors.check_queued_work();
    waiting_ = 0;
  }
  waiting_ += work;
}

}  // namespace runnel::gl
