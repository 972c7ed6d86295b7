#include <fmt/format.h>

#include <algorithm>

#include "tools/runnel/bench/report.hpp"

namespace runnel::tool {
namespace {

void print_entries(const ProgramCase& program) {
  constexpr const char* kRow = "  {:<9}{:<7}{:>9}{:>7}{:>9}{:>9}{:>10}{:>9}{:>9}{:>14}\n";
  fmt::print(kRow, "backend", "storage", "whole", "spread", "opening", "compile", "transfers", "kernels",
             "host", "cold compile");
  for (const ProgramEntry& entry : program.entries) {
    const Breakdown& parts = entry.parts;
    fmt::print(kRow, entry.backend, entry.storage, milliseconds(entry.whole.median),
               fmt::format("{:.0f}%", 100 * entry.whole.spread / entry.whole.median),
               milliseconds(parts.opening), milliseconds(parts.compiling), milliseconds(parts.transfers),
               milliseconds(parts.kernels), milliseconds(parts.host), milliseconds(entry.cold_compiling));
  }
}

void print_calls(const ProgramCase& program) {
  constexpr const char* kRow = "  {:>9}{:>9}{:>9}  {:<42}{}\n";
  fmt::print(
      "\nCalls, with each backend's best storage. A call that the CPU joins with others has no time "
      "there.\n");
  fmt::print(kRow, "fragment", "compute", "cpu", "fragment or compute", "call");
  for (const CallCase& call : program.calls) {
    const auto best = [&](const char* backend) {
      const auto found = std::ranges::min_element(call.times, {}, [&](const CallTime& each) {
        return std::pair(program.entries[each.entry].backend != backend, each.time.median);
      });
      return found != call.times.end() && program.entries[found->entry].backend == backend
                 ? milliseconds(found->time.median)
                 : "-";
    };
    fmt::print(kRow, best("fragment"), best("compute"), best("cpu"), verdict_text(call.gl), call.call);
  }
}

}  // namespace

void print_program(const ProgramCase& program, const Report& report) {
  print_devices(report);
  if (program.problem.empty()) {
    fmt::print("\n{}, in milliseconds\n", program.command);
    print_entries(program);
    print_calls(program);
    fmt::print("\n{}\n", program.readbacks == 0
                             ? "The program reads nothing back, so its results are not checked."
                             : fmt::format("What the program reads back agrees in all runs: {} value(s).",
                                           program.readbacks));
  }
  print_unsupported(report);
  fmt::print("\n");
  for (const std::string& sentence : program.answer) {
    fmt::print("{}\n", sentence);
  }
}

}  // namespace runnel::tool
