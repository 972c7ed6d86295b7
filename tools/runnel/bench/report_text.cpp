#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/runnel/bench/report.hpp"

namespace runnel::tool {
namespace {

/// With three or more significant digits, and never an exponent.
std::string milliseconds(double seconds) {
  const double value = 1000 * seconds;
  return fmt::format("{:.{}f}", value,
                     value <= 0 ? 0 : std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 5));
}

std::string verdict_text(const Case& result, const Verdict& verdict) {
  if (std::any_of(result.entries.begin(), result.entries.end(),
                  [](const Entry& entry) { return !entry.agrees; })) {
    return "the results differ";
  }
  if (verdict.fastest.empty()) {
    return "-";
  }
  return verdict.clear ? fmt::format("{}, {:.2f} times as fast as {}", verdict.fastest, verdict.ratio,
                                     verdict.runner_up)
                       : "no winner: within the noise";
}

}  // namespace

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

void print_summary(const Report& report) {
  if (!report.unsupported.empty()) {
    fmt::print("\nNot measured\n");
  }
  for (const Unsupported& each : report.unsupported) {
    fmt::print("  {}: {}\n", each.what, each.reason);
  }

  constexpr const char* kRow = "  {:<22} {:<42} {}\n";
  fmt::print("\nVerdicts, with each backend's best storage and {} schedule, on\n",
             report.tuned ? "best" : "default");
  print_devices(report);
  fmt::print(kRow, "", "fragment or compute", "all backends");
  for (const Case& result : report.cases) {
    fmt::print(kRow, result.workload + ' ' + result.shape, verdict_text(result, result.gl),
               verdict_text(result, result.overall));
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
  for (const Case& ours : a.cases) {
    const auto theirs = std::find_if(b.cases.begin(), b.cases.end(), [&](const Case& each) {
      return each.workload == ours.workload && each.shape == ours.shape;
    });
    for (const char* backend : {"fragment", "compute", "cpu"}) {
      const Entry* x = best_entry(ours, backend);
      const Entry* y = theirs == b.cases.end() ? nullptr : best_entry(*theirs, backend);
      if (x == nullptr || y == nullptr) {
        continue;
      }
      const char* faster = !x->agrees || !y->agrees               ? "a result was wrong"
                           : clearly_faster(x->kernel, y->kernel) ? "A"
                           : clearly_faster(y->kernel, x->kernel) ? "B"
                                                                  : "within the noise";
      fmt::print(kRow, ours.workload + ' ' + ours.shape, backend, milliseconds(x->kernel.median),
                 milliseconds(y->kernel.median), fmt::format("{:.2f}", x->kernel.median / y->kernel.median),
                 faster);
      ++rows;
    }
  }
  if (rows == 0) {
    throw Error("the two reports have no workload, shape and backend in common");
  }
}

}  // namespace runnel::tool
