#pragma once

// What `runnel bench` and `runnel tune` are asked to time.

#include <functional>
#include <string>
#include <vector>

#include "tools/runnel/arguments/values.hpp"
#include "tools/runnel/commands.hpp"
#include "tools/workloads/problem.hpp"

namespace runnel::tool {

/// A workload at one size.
struct Subject {
  std::string name;
  Shape shape;
  std::function<workloads::Problem()> make;
};

/// Each workload's sizes are together, smallest first. With `sweep`, a built-in workload that is
/// given no shape has several. Throws ArgumentError for a request that cannot be met.
[[nodiscard]] std::vector<Subject> find_subjects(const SubjectRequest& request, bool sweep);

}  // namespace runnel::tool
