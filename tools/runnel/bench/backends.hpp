#pragma once

// `runnel bench` for kernels and the built-in workloads.

#include <vector>

#include "tools/runnel/bench/report.hpp"
#include "tools/runnel/bench/subjects.hpp"

namespace runnel::tool {

/// Runs the subjects on each backend and storage, prints how they compare, and fills in the report.
/// Returns whether their results agree.
bool compare_backends(const BenchRequest& request, const std::vector<Subject>& subjects, Report& report);

}  // namespace runnel::tool
