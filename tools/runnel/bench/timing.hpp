#pragma once

// The measurements that the comparisons of backends and of shaders share.

#include <functional>
#include <vector>

#include "tools/runnel/bench/report.hpp"
#include "tools/workloads/problem.hpp"

namespace runnel::tool {

[[nodiscard]] double seconds_of(const std::function<void()>& work);

/// Notes how an entry's results differ from the reference. They agree if at most `share` of them do.
void note_difference(Entry& entry, const workloads::Difference& difference, double share);

/// Times one contender for each of the case's entries, completes those, and judges the case.
void time_entries(Case& result, const std::vector<Contender>& contenders, const Report& report,
                  double seconds);

}  // namespace runnel::tool
