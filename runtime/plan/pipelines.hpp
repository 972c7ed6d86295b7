#pragma once

// Finds steps that can run tile by tile, where fusing them would repeat too much work or cannot be done:
//
//   blur(a, t); edges(t, r);       rows 32 to 47 of r need rows 31 to 48 of t, which is never stored whole
//   peak = max(a, -1); f(a, peak, r);       each row of a is read again while it is in the cache

#include <vector>

#include "runtime/backend/driver.hpp"
#include "runtime/plan/fusion.hpp"

namespace runnel {

/// The steps `[begin, end)`, as a pipeline whose stages still lack their programs and passes.
struct PlannedPipeline {
  std::size_t begin = 0;
  std::size_t end = 0;
  Pipeline pipeline{};
};

/// In order. `threads` is Preferences::pipeline_threads.
[[nodiscard]] std::vector<PlannedPipeline> plan_pipelines(const std::vector<Launch>& queue,
                                                          const std::vector<Step>& steps,
                                                          std::int32_t threads);

}  // namespace runnel
