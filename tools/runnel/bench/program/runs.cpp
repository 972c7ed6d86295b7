#include "tools/runnel/bench/program/runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "runtime/measure/instruments.hpp"
#include "runtime/measure/json.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/text.hpp"
#include "tools/runnel/bench/progress.hpp"

namespace runnel::tool {
namespace {

std::string last_words(const std::string& output_file) {
  constexpr std::streamoff kMostShown = 600;
  std::ifstream file(output_file, std::ios::ate);
  const bool is_cut = file.tellg() > kMostShown;
  file.seekg(is_cut ? -kMostShown : 0, is_cut ? std::ios::end : std::ios::beg);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  return trimmed(text).empty() ? ""
                               : fmt::format(". Its last output:\n{}{}", is_cut ? "..." : "", trimmed(text));
}

/// Returns what is wrong with them, or "".
std::string collect_records(ProgramRun& run) {
  WatchRecord& all = run.record;
  for (int number = 0;; ++number) {
    const std::string stem = fmt::format("{}/{}", run.folder.path(), number);
    if (!std::filesystem::exists(stem + ".json")) {
      return number > 0 ? "" : "opened no device of a Runnel that can be watched";
    }
    const nlohmann::json document =
        nlohmann::json::parse(read_file(stem + ".json"), nullptr, /*allow_exceptions=*/false);
    if (!document.is_object()) {
      return "left no record: it must end by exit() or from main(), and TMPDIR must have room for what it "
             "reads back";
    }
    if (document.value("version", 0) != kWatchVersion) {
      return "uses another release of Runnel; measure it with the runnel of that release";
    }
    const auto record = document.get<WatchRecord>();
    all.opening += record.opening;
    all.translating += record.translating;
    all.rows.insert(all.rows.end(), record.rows.begin(), record.rows.end());
    all.kernels.insert(all.kernels.end(), record.kernels.begin(), record.kernels.end());
    all.has_all_values = all.has_all_values && record.has_all_values;
    run.value_files.push_back(stem + ".values");
  }
}

double median_of(std::vector<double> samples) {
  Timing timing{.samples = std::move(samples)};
  summarise(timing);
  return timing.median;
}

/// The rounds of one entry.
class Rounds {
 public:
  explicit Rounds(ProgramEntry& entry) : entry_(&entry) {}

  void add(const ProgramRun& run) {
    Breakdown& parts = parts_.emplace_back(Breakdown{run.record.opening, compiling_in(run.record)});
    for (const ProfileRow& row : run.record.rows) {
      (row.backend.empty() ? parts.transfers : parts.kernels) += row.seconds;
      if (!row.backend.empty()) {
        add_pass(row);
      }
    }
    parts.host = std::max(
        run.outcome.seconds - parts.opening - parts.compiling - parts.transfers - parts.kernels, 0.0);
    entry_->work.samples.push_back(parts.transfers + parts.kernels);
  }

  void conclude() const {
    for (const auto part : {&Breakdown::opening, &Breakdown::compiling, &Breakdown::transfers,
                            &Breakdown::kernels, &Breakdown::host}) {
      std::vector<double> samples(parts_.size());
      std::ranges::transform(parts_, samples.begin(), part);
      entry_->parts.*part = median_of(samples);
    }
    const auto rounds = std::ssize(parts_);
    for (PlannedPass& pass : entry_->plan) {
      pass.time.samples.resize(parts_.size());
      summarise(pass.time);
      pass.count = (pass.count + rounds / 2) / rounds;
      pass.bytes /= static_cast<double>(rounds);
      pass.first_launch /= static_cast<double>(rounds);
    }
    summarise(entry_->work);
    if (!entry_->whole.samples.empty()) {
      summarise(entry_->whole);
    }
  }

 private:
  void add_pass(const ProfileRow& row) {
    std::vector<PlannedPass>& plan = entry_->plan;
    const auto known = std::ranges::find_if(plan, [&](const PlannedPass& pass) {
      return pass.call == row.call && pass.pass == row.pass && pass.backend == row.backend;
    });
    PlannedPass& pass = known != plan.end()
                            ? *known
                            : plan.emplace_back(PlannedPass{row.call, row.pass, row.backend, row.ends_here});
    pass.count += row.count;
    pass.bytes += row.bytes;
    pass.first_launch += row.compiling + row.first_launch;
    pass.time.samples.resize(parts_.size());
    pass.time.samples.back() += row.seconds;
  }

  ProgramEntry* entry_;
  std::vector<Breakdown> parts_;
};

}  // namespace

double compiling_in(const WatchRecord& record) {
  double seconds = record.translating;
  for (const ProfileRow& row : record.rows) {
    seconds += row.compiling + row.first_launch;
  }
  return seconds;
}

Arena::Arena(const ProgramCommand& command, const Setup& setup)
    : Arena(command, setup.info, parse_option<Backend>(setup.blank.backend), {}) {
  variables_["RUNNEL_STORAGE"] = to_string(setup.options.storage.value_or(Storage::kAuto));
}

Arena::Arena(const ProgramCommand& command, const DeviceInfo& device, Backend backend, const Choices& choices)
    : command_(&command),
      variables_{{"RUNNEL_BACKEND", std::string(to_string(backend))},
                 {"RUNNEL_STORAGE", "auto"},
                 {"RUNNEL_DEVICE", std::to_string(device.index)},
                 {"RUNNEL_CACHE_DIR", cache_.path()},
                 {"RUNNEL_PROFILE", ""},
                 {"RUNNEL_TRACE", ""},
                 {"RUNNEL_PLAN", ""}} {
  if (!choices.by_key.empty()) {
    save_choices(tuning_path(device, {.backend = backend, .cache_dir = cache_.path()}), device, choices);
  }
}

ProgramRun Arena::run(Watching watching) const {
  ProgramRun run;
  Variables variables = variables_;
  variables[kWatchFolderVariable] = watching == Watching::kNothing ? "" : run.folder.path();
  variables[kWatchValuesVariable] =
      watching == Watching::kReadbacks ? "readbacks" : (watching == Watching::kCalls ? "calls" : "");
  const std::string output_file = run.folder.path() + "/output";
  run.outcome = run_child(command_->words, variables, output_file, command_->timeout);
  if (!run.outcome.problem.empty()) {
    run.outcome.problem += last_words(output_file);
  } else if (watching != Watching::kNothing) {
    run.outcome.problem = collect_records(run);
  }
  return run;
}

void race_arenas(const std::vector<Arena>& arenas, std::vector<ProgramEntry>& entries, double seconds,
                 bool times_whole) {
  constexpr std::size_t kLeastRounds = 5;
  constexpr std::size_t kMostRounds = 50;
  std::vector<Rounds> rounds(entries.begin(), entries.end());
  double spent = 0;
  for (std::size_t round = 0;
       round < kLeastRounds || (round < kMostRounds && spent < seconds * static_cast<double>(arenas.size()));
       ++round) {
    for (std::size_t turn = 0; turn < arenas.size(); ++turn) {
      // Every other round runs backwards, so that nobody always follows the same neighbour.
      const std::size_t i = round % 2 == 0 ? turn : arenas.size() - 1 - turn;
      ProgramEntry& entry = entries[i];
      const Progress progress(round, std::max(round + 1, kLeastRounds), "timing " + entry.label());
      const ProgramRun watched = arenas[i].run(Watching::kTimes);
      const ChildOutcome plain = times_whole && watched.outcome.problem.empty()
                                     ? arenas[i].run(Watching::kNothing).outcome
                                     : ChildOutcome{0, watched.outcome.problem};
      entry.problem = plain.problem;
      if (!entry.problem.empty()) {
        return;
      }
      rounds[i].add(watched);
      if (times_whole) {
        entry.whole.samples.push_back(plain.seconds);
      }
      spent += watched.outcome.seconds + plain.seconds;
    }
  }
  for (const Rounds& each : rounds) {
    each.conclude();
  }
}

}  // namespace runnel::tool
