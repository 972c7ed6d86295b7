#include "runtime/execute/pipeline_runner.hpp"

#include <algorithm>
#include <map>

namespace runnel {

void run_pipeline(Runner& runner, Pipeline& pipeline, std::span<const Launch* const> launches) {
  const auto is_intermediate = [&](std::size_t stage, std::size_t slot) {
    return std::ranges::any_of(pipeline.intermediates, [&](const Pipeline::Intermediate& each) {
      return std::ranges::count(each.uses, std::pair(stage, slot)) > 0;
    });
  };
  std::map<Contents*, Pool::Loan>
      fresh;  // For streams that have no storage yet, and are written before any read.
  const auto storage_of = [&](Contents& contents, bool writes) -> const Allocation& {
    if (!contents.allocation && writes && !fresh.contains(&contents)) {
      fresh.emplace(&contents, runner.pool().take(runner.layouts().default_layout(contents)));
    }
    return fresh.contains(&contents) ? *fresh.at(&contents) : runner.residency().materialize(contents);
  };
  std::vector<std::vector<Binding>> bindings(launches.size());
  std::vector<std::shared_ptr<Program>> programs;
  for (std::size_t stage = 0; stage < launches.size(); ++stage) {
    const Launch& launch = *launches[stage];
    bindings[stage].resize(launch.views.size());
    for (const bool writes : {false, true}) {
      for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
        if (const View& view = launch.views[slot]; view.contents && is_written(launch.kind(slot)) == writes) {
          bindings[stage][slot] = {
              is_intermediate(stage, slot) ? nullptr : &storage_of(*view.contents, writes), view.box};
        }
      }
    }
    pipeline.stages[stage].program =
        programs.emplace_back(runner.shared_program(*launch.kernel, launch.backend)).get();
    pipeline.stages[stage].pass = {.domain = launch.domain,
                                   .bindings = bindings[stage],
                                   .constants = launch.constants,
                                   .schedule = launch.schedule,
                                   .observers = &runner.observers(),
                                   .pool = &runner.pool(),
                                   .keeps_in_cache = stage + 1 < launches.size()};
  }
  runner.driver().run(pipeline);
  for (auto& [contents, loan] : fresh) {
    contents->allocation = std::move(loan);
  }
  for (const Launch* launch : launches) {
    for (std::size_t slot = 0; slot < launch->views.size(); ++slot) {
      if (is_written(launch->kind(slot))) {
        runner.residency().note_written(launch->views[slot]);
      }
    }
  }
}

}  // namespace runnel
