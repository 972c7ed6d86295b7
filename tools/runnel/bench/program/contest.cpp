#include "tools/runnel/bench/program/contest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/runnel/arguments/values.hpp"
#include "tools/runnel/bench/program/agreement.hpp"
#include "tools/runnel/bench/program/findings.hpp"
#include "tools/runnel/bench/progress.hpp"

namespace runnel::tool {
namespace {

std::string placement_problem(const WatchRecord& record, const std::string& backend) {
  const auto pass =
      std::ranges::find_if(record.rows, [](const ProfileRow& row) { return !row.backend.empty(); });
  if (pass == record.rows.end()) {
    return "launched no kernel";
  }
  return std::ranges::count(record.rows, backend, &ProfileRow::backend) > 0
             ? ""
             : fmt::format("chose the {} backend by itself; leave that to RUNNEL_BACKEND", pass->backend);
}

}  // namespace

Contest::Contest(const ProgramCommand& command, const std::vector<Setup>& setups, double share)
    : command_(command), setups_(setups), share_(share), result_{command.title} {
  if (setups.empty()) {
    throw Error("none of these backends can be opened; runnel devices says why");
  }
  for (const Setup& setup : setups) {
    arenas_.emplace_back(command, setup);
    result_.entries.push_back({setup.blank.backend, setup.blank.storage, setup.blank.device});
  }
}

void Contest::hold(double seconds, bool times_whole, const Report& report) {
  if (!check_entries()) {
    return;
  }
  race_arenas(arenas_, result_.entries, seconds, times_whole);
  if (!note_problem()) {
    judge_program(result_, report);
  }
}

bool Contest::note_problem() {
  const auto failed =
      std::ranges::find_if(result_.entries, [](const ProgramEntry& entry) { return !entry.problem.empty(); });
  if (failed != result_.entries.end()) {
    result_.problem = fmt::format("On {}, the program {}", failed->label(), failed->problem);
  }
  return failed != result_.entries.end();
}

bool Contest::check_entries() {
  for (std::size_t i = 0; i < arenas_.size(); ++i) {
    ProgramEntry& entry = result_.entries[i];
    const Progress progress(i, arenas_.size(), "checking " + entry.label());
    ProgramRun run = arenas_[i].run(Watching::kReadbacks);
    entry.problem =
        !run.outcome.problem.empty() ? run.outcome.problem : placement_problem(run.record, entry.backend);
    entry.cold_compiling = compiling_in(run.record);
    kernels_.insert(kernels_.end(), run.record.kernels.begin(), run.record.kernels.end());
    if (i == 0 && entry.problem.empty()) {
      std::swap(reference_, run);
      run = arenas_[i].run(Watching::kReadbacks);
      entry.problem = run.outcome.problem;
    }
    if (note_problem()) {
      return false;
    }
    const Agreement agreement = compare_readbacks(reference_, run, share_);
    result_.readbacks = agreement.compared;
    if (!agreement.parting.empty()) {
      result_.problem = explain_parting(i, run, agreement.parting);
      return false;
    }
  }
  if (!reference_.record.has_all_values) {
    print_note(fmt::format("only the first {} GiB that the program reads back are compared",
                           kMostWatchedBytes >> 30));
  }
  return true;
}

std::string Contest::explain_parting(std::size_t entry, const ProgramRun& run,
                                     const std::string& parting) const {
  const std::string again =
      entry == 0 ? parting : compare_readbacks(run, arenas_[entry].run(Watching::kReadbacks), share_).parting;
  const std::size_t other = again.empty() ? 0 : entry;
  std::string text = again.empty()
                         ? fmt::format("The results of {} and {} differ in {}.", result_.entries[0].label(),
                                       result_.entries[entry].label(), parting)
                         : fmt::format("The program is not repeatable: two runs on {} differ in {}.",
                                       result_.entries[entry].label(), again);
  const std::string call =
      compare_calls(arenas_[other].run(Watching::kCalls), arenas_[entry].run(Watching::kCalls), share_)
          .parting;
  text += call.empty() ? "" : fmt::format(" They first part at {}.", call);
  return text + (again.empty()
                     ? " If rounding decides a branch, --allow-differing accepts a share of such numbers."
                     : " Look for a seed from the clock, or a kernel that races.");
}

std::string Contest::check(const Arena& arena) {
  const ProgramRun run = arena.run(Watching::kReadbacks);
  kernels_.insert(kernels_.end(), run.record.kernels.begin(), run.record.kernels.end());
  if (!run.outcome.problem.empty()) {
    return run.outcome.problem;
  }
  const std::string parting = compare_readbacks(reference_, run, share_).parting;
  return parting.empty() ? "" : "gave other results in " + parting;
}

Choices Contest::choices_for(const std::map<std::string, std::size_t>& mix, std::size_t usual) const {
  std::map<std::string, std::size_t> by_call;
  for (const auto& [calls, entry] : mix) {
    for (const std::string& call : calls_in(calls)) {
      by_call[call] = entry;
    }
  }
  Choices choices;
  for (const WatchedKernel& kernel : kernels_) {
    const ProgramEntry& entry = result_.entries[by_call.try_emplace(kernel.call, usual).first->second];
    choices.by_key.try_emplace(
        {kernel.fingerprint, kernel.elements_up_to},
        Choice{kernel.name, {parse_option<Backend>(entry.backend), parse_option<Storage>(entry.storage)}});
  }
  return choices;
}

void Contest::try_mix(double seconds) {
  Mix& mix = result_.mix;
  const std::optional<std::size_t> best = best_gl_entry(result_);
  if (mix.entries.empty() || !best) {
    return;
  }
  std::vector<Arena> arenas;
  arenas.emplace_back(command_, setups_[*best].info, Backend::kAuto, choices_for(mix.entries, *best));
  arenas.push_back(std::move(arenas_[*best]));
  std::vector<ProgramEntry> entries{{"a mix"}, {mix.against}};
  mix.problem = check(arenas[0]);
  if (mix.problem.empty()) {
    race_arenas(arenas, entries, seconds, /*times_whole=*/false);
    mix.problem = entries[0].problem + entries[1].problem;
  }
  arenas_[*best] = std::move(arenas[1]);
  if (mix.problem.empty()) {
    mix.work = entries[0].work;
    mix.against_work = entries[1].work;
    mix.wins = clearly_faster(mix.work, mix.against_work);
  }
}

}  // namespace runnel::tool
