#include <algorithm>

#include "tools/runnel/bench/report.hpp"

namespace runnel::tool {
namespace {

Verdict verdict_among(const Case& result, std::initializer_list<const char*> backends) {
  std::vector<const Entry*> field;
  for (const char* backend : backends) {
    if (const Entry* entry = best_entry(result, backend)) {
      field.push_back(entry);
    }
  }
  if (field.size() < 2 || !std::all_of(result.entries.begin(), result.entries.end(),
                                       [](const Entry& entry) { return entry.agrees; })) {
    return {};
  }
  std::stable_sort(field.begin(), field.end(),
                   [](auto* a, auto* b) { return a->kernel.median < b->kernel.median; });
  const Timing& lead = field[0]->kernel;
  return {field[0]->backend, field[1]->backend, field[1]->kernel.median / lead.median,
          std::all_of(field.begin() + 1, field.end(),
                      [&](auto* other) { return clearly_faster(lead, other->kernel); })};
}

}  // namespace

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
  result.gl = verdict_among(result, {"fragment", "compute"});
  result.overall = best_entry(result, "cpu") == nullptr
                       ? Verdict()
                       : verdict_among(result, {"fragment", "compute", "cpu"});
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
