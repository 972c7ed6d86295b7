#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "tools/runnel/bench/report.hpp"

namespace runnel::tool {
namespace {

std::string case_verdict(const Case& result, const Verdict& verdict) {
  return std::ranges::all_of(result.entries, &Entry::agrees) ? verdict_text(verdict) : "the results differ";
}

/// What two reports can have in common: a title and a backend.
using BestTimes = std::vector<std::pair<std::pair<std::string, std::string>, std::optional<Timing>>>;

/// No time stands for a wrong result.
BestTimes best_times(const Report& report) {
  BestTimes times;
  for (const Case& result : report.cases) {
    for (const char* backend : {"fragment", "compute", "cpu"}) {
      if (const Entry* entry = best_entry(result, backend)) {
        times.push_back({{result.workload + ' ' + result.shape, backend},
                         entry->agrees ? std::optional(entry->kernel) : std::nullopt});
      }
    }
  }
  for (const ProgramCase& program : report.programs) {
    for (const ProgramEntry& entry : program.entries) {
      const std::pair key(program.command, entry.backend);
      std::optional<Timing>& best =
          (times.empty() || times.back().first != key ? times.emplace_back(key, std::nullopt) : times.back())
              .second;
      if (program.problem.empty() && (!best || entry.work.median < best->median)) {
        best = entry.work;
      }
    }
  }
  return times;
}

}  // namespace

std::string milliseconds(double seconds) {
  const double value = 1000 * seconds;
  return fmt::format("{:.{}f}", value,
                     value <= 0 ? 0 : std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 5));
}

std::string verdict_text(const Verdict& verdict) {
  if (verdict.fastest.empty()) {
    return "-";
  }
  return verdict.clear ? fmt::format("{}, {:.2f} times as fast as {}", verdict.fastest, verdict.ratio,
                                     verdict.runner_up)
                       : "no winner: within the noise";
}

void print_devices(const Report& report) {
  for (const ReportedDevice& device : report.devices) {
    fmt::print("{}; {}; {}; copies {:.1f} GB/s\n", device.name, device.driver, device.api,
               device.copy_bandwidth / 1e9);
    if (device.software) {
      fmt::print("  This is a software driver. Its figures say nothing about a GPU.\n");
    }
  }
}

void print_case(const Case& result) {
  constexpr const char* kRow = "  {:<9}{:<7}{:>9}{:>9}{:>10}{:>7}{:>10}{:>8}{:>9}{}\n";
  fmt::print("\n{} {}, in milliseconds\n", result.workload, result.shape);
  fmt::print(kRow, "backend", "storage", "compile", "upload", "kernel", "spread", "readback", "GB/s",
             "of copy", "");
  for (const Entry& entry : result.entries) {
    std::string notes = entry.kernel.device_timer ? "  GL timer" : "";
    notes += entry.schedule.empty() ? "" : "  " + entry.schedule;
    if (entry.differing > 0) {
      notes += fmt::format("  {}{} numbers differ from the first row's, by up to {:.3g}",
                           entry.agrees ? "" : "DISAGREES: ", entry.differing, entry.largest_difference);
    }
    fmt::print(kRow, entry.backend, entry.storage, milliseconds(entry.compile), milliseconds(entry.upload),
               milliseconds(entry.kernel.median),
               fmt::format("{:.0f}%", 100 * entry.kernel.spread / entry.kernel.median),
               milliseconds(entry.readback), fmt::format("{:.2f}", entry.bandwidth / 1e9),
               fmt::format("{:.0f}%", 100 * entry.copy_share), notes);
  }
  std::fflush(stdout);
}

void print_unsupported(const Report& report) {
  if (!report.unsupported.empty()) {
    fmt::print("\nNot measured\n");
  }
  for (const Unsupported& each : report.unsupported) {
    fmt::print("  {}: {}\n", each.what, each.reason);
  }
}

void print_summary(const Report& report) {
  print_unsupported(report);
  constexpr const char* kRow = "  {:<22} {:<42} {}\n";
  fmt::print("\nVerdicts, with each backend's best storage and {} schedule, on\n",
             report.tuned ? "best" : "default");
  print_devices(report);
  fmt::print(kRow, "", "fragment or compute", "all backends");
  for (const Case& result : report.cases) {
    fmt::print(kRow, result.workload + ' ' + result.shape, case_verdict(result, result.gl),
               case_verdict(result, result.overall));
  }
  for (const Crossover& each : report.crossovers) {
    fmt::print("Crossover in {}, among {}: {} wins at {}, and {} at {}\n", each.workload,
               each.gl ? "fragment and compute" : "all backends", each.below, each.below_shape, each.above,
               each.above_shape);
  }
}

void print_comparison(const Report& a, const Report& b) {
  for (const Report* report : {&a, &b}) {
    fmt::print("{}: Runnel {} with {} schedules, on\n", report == &a ? 'A' : 'B', report->runnel,
               report->tuned ? "tuned" : "default");
    print_devices(*report);
  }
  constexpr const char* kRow = "{:<22} {:<9}{:>10}{:>10}{:>9}  {}\n";
  fmt::print("\nKernel milliseconds, with each backend's best storage\n");
  fmt::print(kRow, "", "backend", "A", "B", "A / B", "faster");
  int rows = 0;
  const BestTimes theirs = best_times(b);
  for (const auto& [key, x] : best_times(a)) {
    const auto found = std::ranges::find(theirs, key, &BestTimes::value_type::first);
    if (found == theirs.end()) {
      continue;
    }
    ++rows;
    const std::optional<Timing>& y = found->second;
    if (!x || !y) {
      fmt::print(kRow, key.first, key.second, "", "", "", "a result was wrong");
      continue;
    }
    fmt::print(kRow, key.first, key.second, milliseconds(x->median), milliseconds(y->median),
               fmt::format("{:.2f}", x->median / y->median),
               clearly_faster(*x, *y) ? "A" : (clearly_faster(*y, *x) ? "B" : "within the noise"));
  }
  if (rows == 0) {
    throw Error("the two reports have no workload, shape and backend in common, and no program");
  }
}

}  // namespace runnel::tool
