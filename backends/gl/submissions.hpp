#pragma once

// A GPU is reset if one submission takes too long, so the work between two flushes is bounded. Work is in
// the estimated operations of ir::forecast_work: the flushes never depend on timing.

#include <cstdint>

#include "backends/gl/state.hpp"
#include "backends/gl/tuning.hpp"
#include "runtime/stream/layout.hpp"

namespace runnel::gl {

/// How many rows of a grid one draw or dispatch may compute; at least one.
[[nodiscard]] std::int64_t rows_within(const WorkBound& bound, const Layout& grid, double texel_work);

class Submissions {
 public:
  /// Comes before each draw or dispatch. Flushes what came earlier if the two together would pass the bound.
  void admit(const State& state, const WorkBound& bound, double work);

 private:
  double waiting_ = 0;
};

}  // namespace runnel::gl
