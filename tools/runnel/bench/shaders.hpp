#pragma once

// `runnel bench` for raw GLSL shaders.

#include "tools/runnel/bench/report.hpp"
#include "tools/runnel/commands.hpp"

namespace runnel::tool {

[[nodiscard]] bool names_shaders(const SubjectRequest& request);

/// Runs the request's shaders on the same data, prints how they compare, and fills in the report.
/// Returns whether their results agree.
[[nodiscard]] bool compare_shaders(const BenchRequest& request, Report& report);

}  // namespace runnel::tool
