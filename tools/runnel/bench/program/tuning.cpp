#include "tools/runnel/bench/program/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/runnel/arguments/values.hpp"
#include "tools/runnel/bench/program/contest.hpp"
#include "tools/runnel/bench/program/findings.hpp"

namespace runnel::tool {
namespace {

/// Times each set of choices beside the defaults, which come first.
std::vector<ProgramEntry> race_choices(Contest& contest, const ProgramCommand& command,
                                       const DeviceInfo& device, Backend backend,
                                       const std::vector<std::pair<std::string, Choices>>& candidates,
                                       double seconds) {
  std::vector<Arena> arenas;
  std::vector<ProgramEntry> entries;
  entries.reserve(candidates.size());
  for (const auto& [name, choices] : candidates) {
    entries.push_back({name, "", 0, contest.check(arenas.emplace_back(command, device, backend, choices))});
  }
  const auto require_no_problem = [&] {
    for (const ProgramEntry& entry : entries) {
      if (!entry.problem.empty()) {
        throw Error(fmt::format("nothing is saved. With {}, the program {}", entry.label(), entry.problem));
      }
    }
  };
  require_no_problem();
  race_arenas(arenas, entries, seconds, /*times_whole=*/false);
  require_no_problem();
  return entries;
}

}  // namespace

void tune_program(const ProgramCommand& command, const TuneRequest& request) {
  const Settings settings = resolve_settings(request.device);
  if (settings.backend == Backend::kCpu) {
    throw ArgumentError(
        "tuning a program chooses between fragment and compute and their kinds of storage, which the cpu "
        "backend lacks");
  }
  if (settings.cache_dir.empty()) {
    throw ArgumentError("there is no folder to save the tuning in; set RUNNEL_CACHE_DIR");
  }
  Report report;
  const std::vector<std::string> backends = settings.backend == Backend::kAuto
                                                ? std::vector<std::string>{"fragment", "compute"}
                                                : std::vector{std::string(to_string(settings.backend))};
  const std::vector<Setup> setups = open_setups({.backends = backends, .storages = {"auto"}}, report);
  Contest contest(command, setups, 0);
  const double seconds = request.seconds / static_cast<double>(setups.size() + 3);
  contest.hold(seconds, /*times_whole=*/false, report);
  const ProgramCase& program = contest.result();
  const std::optional<std::size_t> best = best_gl_entry(program);
  if (!program.problem.empty() || !best) {
    throw Error("nothing is saved. " + program.problem);
  }

  const DeviceInfo& device = setups[*best].info;
  std::vector<std::pair<std::string, Choices>> candidates{
      {"the defaults", {}}, {program.entries[*best].label(), contest.choices_for({}, *best)}};
  if (!program.mix.entries.empty()) {
    candidates.emplace_back("a mix", contest.choices_for(program.mix.entries, *best));
  }
  const std::vector<ProgramEntry> entries =
      race_choices(contest, command, device, settings.backend, candidates, seconds);
  fmt::print("{}; {}; {}{}\n\nKernels and transfers, in milliseconds\n", device.name, device.driver,
             device.api, device.software ? "; a software driver" : "");
  std::size_t winner = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    fmt::print("  {:>9}  {}\n", milliseconds(entries[i].work.median), entries[i].label());
    winner = clearly_faster(entries[i].work, entries[0].work) &&
                     entries[i].work.median < entries[winner].work.median
                 ? i
                 : winner;
  }

  Choices chosen = candidates[std::max<std::size_t>(winner, 1)].second;
  fmt::print("\n{}\n",
             winner == 0 ? "Nothing is clearly faster than the defaults, so the program's kernels keep those."
                         : "The kernels get");
  for (auto& [key, choice] : chosen.by_key) {
    if (winner == 0) {
      choice.schedule = {};
    } else {
      fmt::print("  {}: {}\n", choice.name, describe(choice.schedule));
    }
  }
  const std::string path =
      tuning_path(device, {.backend = settings.backend, .cache_dir = settings.cache_dir});
  save_choices(path, device, chosen);
  if (winner != 0) {
    fmt::print("\nSaved in {}\n", path);
  }
  if (Device::open(request.device).info().index != device.index) {
    print_note(fmt::format("programs use another device by default; RUNNEL_DEVICE={} gives them this one",
                           device.index));
  }
}

}  // namespace runnel::tool
