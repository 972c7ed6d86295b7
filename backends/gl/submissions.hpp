#pragma once

// A GPU is reset if one submission takes too long, so the work between two flushes is bounded. Work is in
// the estimated operations of ir::forecast_work. Where the cuts fall changes no bit of a result.

#include <array>
#include <cstdint>
#include <optional>

#include "backends/gl/shader_compiler.hpp"
#include "backends/gl/state.hpp"
#include "backends/gl/tuning.hpp"
#include "runtime/stream/layout.hpp"

namespace runnel::gl {

/// The bound for a stage that does `rate` operations a second. It is never below `least`.
[[nodiscard]] WorkBound widened(const WorkBound& least, double rate);

/// How many rows of a grid one draw or dispatch may compute; at least one.
[[nodiscard]] std::int64_t rows_within(const WorkBound& bound, const Layout& grid, double texel_work);

class Submissions {
 public:
  /// Comes before each draw or dispatch. Flushes what came earlier if the two together would pass the bound.
  void admit(const State& state, const WorkBound& bound, double work);

  /// For `widened`; empty until it has been measured.
  [[nodiscard]] std::optional<double>& rate_of(Stage stage) {
    return rates_[stage == Stage::kCompute ? 1 : 0];
  }

 private:
  std::array<std::optional<double>, 2> rates_;
  double waiting_ = 0;
};

}  // namespace runnel::gl
