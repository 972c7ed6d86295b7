#include "tools/runnel/bench/program/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/measure/instruments.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

using CallGroup = std::vector<std::string>;

bool has_any_of(const CallGroup& group, const CallGroup& calls) {
  return std::ranges::find_first_of(group, calls) != group.end();
}

/// Calls that share a pass have only one time. The CPU joins far more, so GL decides if it has run.
std::vector<CallGroup> group_calls(const ProgramCase& program) {
  std::vector<CallGroup> groups;
  for (const ProgramEntry& entry : program.entries) {
    for (std::size_t i = 0; i < entry.plan.size() && (entry.backend != "cpu" || !best_gl_entry(program));
         ++i) {
      const CallGroup calls = calls_in(entry.plan[i].call);
      CallGroup joined;
      auto place =
          std::ranges::find_if(groups, [&](const CallGroup& group) { return has_any_of(group, calls); }) -
          groups.begin();
      std::erase_if(groups, [&](const CallGroup& group) {
        const bool joins = has_any_of(group, calls);
        append(joined, joins ? group : CallGroup());
        return joins;
      });
      for (const std::string& call : calls) {
        append(joined, has_any_of(joined, {call}) ? CallGroup() : CallGroup{call});
      }
      groups.insert(groups.begin() + place, joined);
    }
  }
  return groups;
}

/// Nothing if the entry has no pass for these calls, or one that also works for others.
std::optional<CallTime> time_of(const CallGroup& group, const ProgramEntry& entry, double copy_bandwidth) {
  CallTime total{.time = {.samples = std::vector<double>(entry.work.samples.size())}};
  for (const PlannedPass& pass : entry.plan) {
    const CallGroup calls = calls_in(pass.call);
    if (!has_any_of(group, calls)) {
      continue;
    }
    if (!std::ranges::all_of(calls, [&](const std::string& call) { return has_any_of(group, {call}); })) {
      return std::nullopt;
    }
    total.passes += pass.count;
    total.bytes += pass.bytes;
    total.first_launch += pass.first_launch;
    std::ranges::transform(total.time.samples, pass.time.samples, total.time.samples.begin(), std::plus());
  }
  summarise(total.time);
  if (total.time.median <= 0) {
    return std::nullopt;
  }
  total.copy_share = copy_bandwidth > 0 ? total.bytes / total.time.median / copy_bandwidth : 0;
  return total;
}

const CallTime* time_in(const CallCase& call, std::size_t entry) {
  const auto found = std::ranges::find(call.times, entry, &CallTime::entry);
  return found != call.times.end() ? &*found : nullptr;
}

void propose_mix(ProgramCase& program, std::size_t best) {
  Mix& mix = program.mix;
  mix.against = program.entries[best].label();
  bool has_both = false;
  for (const CallCase& call : program.calls) {
    const CallTime* const usual = time_in(call, best);
    const CallTime* chosen = usual;
    for (const CallTime& other : call.times) {
      const std::string& backend = program.entries[other.entry].backend;
      if (usual != nullptr && backend != "cpu" && backend != program.entries[best].backend &&
          backend == call.gl.fastest && clearly_faster(other.time, usual->time) &&
          other.time.median < chosen->time.median) {
        chosen = &other;
      }
    }
    mix.entries[call.call] = chosen != nullptr ? chosen->entry : best;
    has_both = has_both || chosen != usual;
  }
  if (!has_both) {
    mix.entries.clear();
  }
}

std::size_t best_entry_of(const ProgramCase& program, const std::string& backend,
                          Timing ProgramEntry::*time) {
  const auto rank = [&](const ProgramEntry& entry) {
    return std::pair(entry.backend != backend, (entry.*time).median);
  };
  return std::ranges::min_element(program.entries, {}, rank) - program.entries.begin();
}

/// Names the part of the time, and the call, in which the winner gains most.
std::string reason_for(const ProgramCase& program, const Verdict& verdict, Timing ProgramEntry::*time) {
  const std::size_t winner = best_entry_of(program, verdict.fastest, time);
  const std::size_t loser = best_entry_of(program, verdict.runner_up, time);
  const Breakdown& ours = program.entries[winner].parts;
  const Breakdown& theirs = program.entries[loser].parts;
  std::vector<std::pair<const char*, double Breakdown::*>> parts{{"kernels", &Breakdown::kernels},
                                                                 {"transfers", &Breakdown::transfers}};
  if (time == &ProgramEntry::whole) {
    parts.insert(parts.end(), {{"compiling and first launches", &Breakdown::compiling},
                               {"opening the device", &Breakdown::opening},
                               {"the host's own time", &Breakdown::host}});
  }
  const auto [name, part] =
      std::ranges::max(parts, {}, [&](const auto& each) { return theirs.*each.second - ours.*each.second; });
  std::string text = fmt::format("It gains most in {}: {} ms against {}", name, milliseconds(ours.*part),
                                 milliseconds(theirs.*part));
  std::string largest;
  double largest_gain = 0;
  for (const CallCase& call : program.calls) {
    const CallTime* const a = time_in(call, winner);
    const CallTime* const b = time_in(call, loser);
    if (a != nullptr && b != nullptr && b->time.median - a->time.median > largest_gain) {
      largest_gain = b->time.median - a->time.median;
      largest = fmt::format(", and there in '{}', with {} ms against {}", call.call,
                            milliseconds(a->time.median), milliseconds(b->time.median));
    }
  }
  const bool explains = part == &Breakdown::kernels && program.calls.size() > 1 &&
                        3 * largest_gain > theirs.kernels - ours.kernels;
  return text + (explains ? largest : "") + '.';
}

std::string answer_to(const ProgramCase& program, std::string_view question, const Verdict& whole,
                      const Verdict& work) {
  if (whole.clear) {
    return fmt::format(
        "{} {} runs the program {:.2f} times as fast as {}. {}", question,
        whole.fastest == "cpu" ? "The CPU backend" : (whole.fastest == "compute" ? "Compute" : "Fragment"),
        whole.ratio, whole.runner_up, reason_for(program, whole, &ProgramEntry::whole));
  }
  if (work.clear) {
    return fmt::format(
        "{} Whole runs are within the noise. In kernels and transfers, {} is {:.2f} times as fast as {}. {}",
        question, work.fastest, work.ratio, work.runner_up, reason_for(program, work, &ProgramEntry::work));
  }
  return fmt::format("{} No winner: {} and {} are within the noise.", question, whole.fastest,
                     whole.runner_up);
}

std::string mix_answer(const Mix& mix) {
  if (mix.entries.empty()) {
    return fmt::format(
        "A mix of the two cannot win: no call is clearly faster on the other backend than on {}.",
        mix.against);
  }
  if (!mix.problem.empty()) {
    return "A mix of the two " + mix.problem;
  }
  return fmt::format(
      "A mix of the two {}: with its conversions it takes {} ms in kernels and transfers, against {} on "
      "{}.{}",
      mix.wins ? "wins" : "does not win", milliseconds(mix.work.median),
      milliseconds(mix.against_work.median), mix.against, mix.wins ? " runnel tune saves it." : "");
}

/// Of the fastest entry.
std::string heaviest_call(const ProgramCase& program) {
  const ProgramEntry& entry = *std::ranges::min_element(
      program.entries, {}, [](const ProgramEntry& each) { return each.work.median; });
  const PlannedPass& pass =
      *std::ranges::max_element(entry.plan, {}, [](const PlannedPass& each) { return each.time.median; });
  return fmt::format("On {}, the heaviest pass works for '{}', and takes {:.0f}% of kernels and transfers.",
                     entry.label(), pass.call, 100 * pass.time.median / entry.work.median);
}

}  // namespace

std::vector<std::string> calls_in(const std::string& joined) {
  constexpr std::string_view kJoint = " + ";
  std::vector<std::string> calls;
  for (std::size_t begin = 0; begin <= joined.size(); begin += calls.back().size() + kJoint.size()) {
    calls.push_back(joined.substr(begin, joined.find(kJoint, begin) - begin));
  }
  return calls;
}

std::optional<std::size_t> best_gl_entry(const ProgramCase& program) {
  const auto best = std::ranges::min_element(program.entries, {}, [](const ProgramEntry& entry) {
    return std::pair(entry.backend == "cpu", entry.work.median);
  });
  return best->backend != "cpu" ? std::optional<std::size_t>(best - program.entries.begin()) : std::nullopt;
}

void judge_program(ProgramCase& program, const Report& report) {
  std::vector<Contestant> wholes;
  std::vector<Contestant> works;
  for (const ProgramEntry& entry : program.entries) {
    wholes.push_back({entry.backend, &entry.whole});
    works.push_back({entry.backend, &entry.work});
  }
  program.gl = verdict_among(wholes, /*gl_only=*/true);
  program.overall = verdict_among(wholes, /*gl_only=*/false);
  program.gl_work = verdict_among(works, /*gl_only=*/true);
  program.overall_work = verdict_among(works, /*gl_only=*/false);
  for (const CallGroup& group : group_calls(program)) {
    CallCase& call = program.calls.emplace_back(CallCase{join(group, " + ")});
    for (std::size_t i = 0; i < program.entries.size(); ++i) {
      const ProgramEntry& entry = program.entries[i];
      if (const std::optional<CallTime> time =
              time_of(group, entry, report.devices[entry.device].copy_bandwidth)) {
        call.times.emplace_back(*time).entry = i;
      }
    }
    std::vector<Contestant> field;
    field.reserve(call.times.size());
    for (const CallTime& each : call.times) {
      field.push_back({program.entries[each.entry].backend, &each.time});
    }
    call.gl = verdict_among(field, /*gl_only=*/true);
    call.overall = verdict_among(field, /*gl_only=*/false);
  }
  if (const std::optional<std::size_t> best = best_gl_entry(program)) {
    propose_mix(program, *best);
  }
}

void write_answer(ProgramCase& program) {
  std::vector<std::string>& answer = program.answer;
  if (!program.problem.empty()) {
    answer.push_back("No verdict. " + program.problem);
    return;
  }
  if (!program.gl.fastest.empty()) {
    answer.push_back(answer_to(program, "Fragment or compute?", program.gl, program.gl_work));
    answer.push_back(mix_answer(program.mix));
  }
  if (!program.overall.fastest.empty()) {
    answer.push_back(answer_to(program, "GL or the CPU?", program.overall, program.overall_work));
  }
  if (answer.empty()) {
    answer.push_back(
        fmt::format("Only the {} backend ran, so there is nothing to compare.", program.entries[0].backend));
  }
  answer.push_back(heaviest_call(program));
}

}  // namespace runnel::tool
