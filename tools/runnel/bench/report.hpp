#pragma once

// What `runnel bench` found. The fields are those of its JSON; times are in seconds.

#include <cstddef>
#include <cstdint>
#include <map>
#include <runnel/measure.hpp>
#include <string>
#include <vector>

namespace runnel::tool {

struct ReportedDevice {
  std::string name;
  std::string driver;
  std::string api;
  bool software = false;
  double copy_bandwidth = 0;  ///< Bytes read and written per second by its fastest plain copy.
};

/// One backend with one kind of storage.
struct Entry {
  std::string backend;
  std::string storage;
  std::size_t device = 0;  ///< Indexes Report::devices.
  std::string schedule{};  ///< What tuning chose; empty for the defaults.
  double compile = 0;      ///< By how much the first run was slower than the others.
  double upload = 0;
  double readback = 0;
  Timing kernel{};
  double bandwidth = 0;  ///< Case::bytes per second.
  double copy_share = 0;
  std::size_t differing = 0;  ///< Numbers that differ from the first entry's.
  double largest_difference = 0;
  bool agrees = true;
};

/// The outcome between backends, each with its best storage.
struct Verdict {
  std::string fastest;  ///< Empty unless two backends ran and all agreed.
  std::string runner_up;
  double ratio = 1;
  bool clear = false;  ///< The lead exceeds the noise.
};

/// One workload at one size.
struct Case {
  std::string workload;
  std::string shape;
  std::size_t elements = 0;
  std::size_t bytes = 0;  ///< Every input and output, once.
  std::vector<Entry> entries{};
  Verdict gl{};  ///< Fragment against compute.
  Verdict overall{};
};

/// The clear winner changes between two sizes.
struct Crossover {
  std::string workload;
  std::string below;  ///< The winner at `below_shape`.
  std::string below_shape;
  std::string above;
  std::string above_shape;
  bool gl = false;  ///< Between fragment and compute only.
};

struct Unsupported {
  std::string what;
  std::string reason;
};

/// Where the time of a program's watched runs goes. Each is a median.
struct Breakdown {
  double opening = 0;    ///< Devices.
  double compiling = 0;  ///< With warm caches, and with what first launches cost.
  double transfers = 0;
  double kernels = 0;
  double host = 0;  ///< All the rest.
};

/// Passes of one form in one run.
struct PlannedPass {
  std::string call;
  std::string pass;
  std::string backend;
  std::string ends_here;
  std::int64_t count = 0;
  double bytes = 0;
  double first_launch = 0;  ///< With its compiling.
  Timing time{};
};

/// A program on one backend with one kind of storage, or on a mix.
struct ProgramEntry {
  std::string backend;
  std::string storage;
  std::size_t device = 0;
  std::string problem{};  ///< Why it has no times.
  double cold_compiling = 0;
  Timing whole{};  ///< Of the process, when nothing watches it.
  Timing work{};   ///< Of its kernels and transfers.
  Breakdown parts{};
  std::vector<PlannedPass> plan{};

  [[nodiscard]] std::string label() const { return storage.empty() ? backend : backend + ' ' + storage; }
};

struct CallTime {
  std::size_t entry = 0;  ///< Indexes ProgramCase::entries.
  std::int64_t passes = 0;
  double bytes = 0;
  double copy_share = 0;
  double first_launch = 0;
  Timing time{};
};

/// A call that the user wrote, or several that fragment or compute fuses.
struct CallCase {
  std::string call;
  std::vector<CallTime> times{};  ///< Of the entries that do not fuse it with others.
  Verdict gl{};
  Verdict overall{};
};

/// Each call on the one of fragment and compute that runs it faster.
struct Mix {
  std::map<std::string, std::size_t> entries{};  ///< By call. Empty if no mix is worth a trial.
  std::string against{};                         ///< The best GL entry.
  Timing work{};
  Timing against_work{};  ///< From the same rounds.
  std::string problem{};
  bool wins = false;
};

struct ProgramCase {
  std::string command;
  std::vector<ProgramEntry> entries{};
  std::int64_t readbacks = 0;  ///< That were compared.
  std::string problem{};       ///< Why there is no verdict.
  Verdict gl{};                ///< These two go by ProgramEntry::whole.
  Verdict overall{};
  Verdict gl_work{};  ///< And these by ProgramEntry::work.
  Verdict overall_work{};
  std::vector<CallCase> calls{};
  Mix mix{};
  std::vector<std::string> answer{};  ///< In sentences, the verdict first.
};

struct Report {
  std::string runnel;  ///< Its version.
  bool tuned = false;
  std::vector<ReportedDevice> devices{};
  std::vector<Case> cases{};
  std::vector<ProgramCase> programs{};
  std::vector<Crossover> crossovers{};
  std::vector<Unsupported> unsupported{};
  /// GLSL by workload, then by "kernel (backend)".
  std::map<std::string, std::map<std::string, std::string>> shaders{};
};

struct Contestant {
  std::string backend;
  const Timing* time = nullptr;
};

/// Each backend counts with its best time. With `gl_only` the CPU is left out; without, it must take part.
[[nodiscard]] Verdict verdict_among(std::vector<Contestant> field, bool gl_only);
/// "compute, 1.52 times as fast as fragment"
[[nodiscard]] std::string verdict_text(const Verdict& verdict);
/// With three or more significant digits, and never an exponent.
[[nodiscard]] std::string milliseconds(double seconds);

/// The fastest entry of a backend, or null.
[[nodiscard]] const Entry* best_entry(const Case& result, const std::string& backend);
/// Sets the case's verdicts from its entries.
void judge(Case& result);
/// Each workload's cases are together, in order of size.
[[nodiscard]] std::vector<Crossover> find_crossovers(const std::vector<Case>& cases);

[[nodiscard]] std::string to_json(const Report& report);
/// Throws Error if the file is not a report of a version that is known.
[[nodiscard]] Report read_report(const std::string& path);

/// One page that needs no network. Throws Error if this build has no chart library.
[[nodiscard]] std::string to_html(const Report& report);

/// The parts of the text report, in order.
void print_devices(const Report& report);
void print_case(const Case& result);
void print_program(const ProgramCase& program, const Report& report);
void print_unsupported(const Report& report);
void print_summary(const Report& report);

void print_comparison(const Report& a, const Report& b);

}  // namespace runnel::tool
