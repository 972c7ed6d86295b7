#include <algorithm>

#include "tools/runnel/bench/report.hpp"

namespace runnel::tool {

Verdict verdict_among(std::vector<Contestant> field, bool gl_only) {
  const auto is_cpu = [](const Contestant& each) { return each.backend == "cpu"; };
  if (gl_only) {
    std::erase_if(field, is_cpu);
  } else if (std::ranges::none_of(field, is_cpu)) {
    return {};
  }
  std::ranges::stable_sort(field, {}, [](const Contestant& each) { return each.time->median; });
  std::vector<Contestant> best;
  for (const Contestant& each : field) {
    if (std::ranges::count(best, each.backend, &Contestant::backend) == 0) {
      best.push_back(each);
    }
  }
  if (best.size() < 2 || best[0].time->median <= 0) {
    return {};
  }
  const Timing& lead = *best[0].time;
  return {best[0].backend, best[1].backend, best[1].time->median / lead.median,
          std::all_of(best.begin() + 1, best.end(),
                      [&](const Contestant& other) { return clearly_faster(lead, *other.time); })};
}

const Entry* best_entry(const Case& result, const std::string& backend) {
  const Entry* best = nullptr;
  for (const Entry& entry : result.entries) {
    if (entry.backend == backend && (best == nullptr || entry.kernel.median < best->kernel.median)) {
      best = &entry;
    }
  }
  return best;
}

void judge(Case& result) {
  std::vector<Contestant> field;
  field.reserve(result.entries.size());
  for (const Entry& entry : result.entries) {
    field.push_back({entry.backend, &entry.kernel});
  }
  const bool agreed = std::ranges::all_of(result.entries, &Entry::agrees);
  result.gl = agreed ? verdict_among(field, /*gl_only=*/true) : Verdict();
  result.overall = agreed ? verdict_among(field, /*gl_only=*/false) : Verdict();
}

std::vector<Crossover> find_crossovers(const std::vector<Case>& cases) {
  std::vector<Crossover> crossovers;
  for (const auto verdict : {&Case::gl, &Case::overall}) {
    const Case* last = nullptr;
    for (const Case& result : cases) {
      if (!(result.*verdict).clear) {
        continue;
      }
      if (last != nullptr && last->workload == result.workload &&
          (last->*verdict).fastest != (result.*verdict).fastest) {
        crossovers.push_back({result.workload, (last->*verdict).fastest, last->shape,
                              (result.*verdict).fastest, result.shape, verdict == &Case::gl});
      }
      last = &result;
    }
  }
  return crossovers;
}

}  // namespace runnel::tool
