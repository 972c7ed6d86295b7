#include "bench/support/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <runnel/measure.hpp>
#include <stdexcept>

namespace runnel::bench {
namespace {

/// Restores the entry's input, and returns the seconds that each of so many calls then takes.
double time_batch(const Entry& entry, int calls) {
  const auto finished = [&](const std::function<void()>& work, int times) {
    for (int i = 0; work && i < times; ++i) {
      work();
    }
    if (entry.device) {
      entry.device->finish();
    } else if (entry.finish) {
      entry.finish();
    }
    return std::chrono::steady_clock::now();
  };
  const auto start = finished(entry.restore, 1);
  return std::chrono::duration<double>(finished(entry.call, calls) - start).count() / calls;
}

}  // namespace

std::string column_of(const Device& device) {
  const Backend backend = device.backend();
  return backend == Backend::kCpu ? "CPU" : (backend == Backend::kCompute ? "Compute" : "Fragment");
}

Times time_entries(const Bench& bench, const std::string& name, const std::vector<Entry>& entries) {
  std::vector<Contender> contenders;
  contenders.reserve(entries.size());
  std::vector<double> own_best(entries.size(), INFINITY);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    const auto time_apart = [&, i] {
      const double calls = entry.restore ? 1 : std::ceil(MeasureOptions().batch_seconds / own_best[i]);
      own_best[i] = std::min(own_best[i], time_batch(entry, std::max(static_cast<int>(calls), 1)));
    };
    contenders.push_back({entry.restore || entry.finish ? time_apart : entry.call, entry.device});
  }
  const std::vector<Timing> timings =
      measure(contenders, {.min_rounds = bench.rounds, .max_rounds = bench.rounds});
  Times times;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::string& column = entries[i].column;
    if (!entries[i].is_right()) {
      throw std::runtime_error(fmt::format("{}: the result of {} is wrong", name, column));
    }
    times[column] = 1000 * (std::isfinite(own_best[i]) ? own_best[i] : timings[i].best);
  }
  return times;
}

Times Table::time(const std::string& name, std::vector<Entry> entries) {
  std::erase_if(entries, [&](const Entry& entry) { return !bench_.wants_column(entry.column); });
  if (entries.empty()) {
    return {};
  }
  Times times = time_entries(bench_, name, entries);
  std::vector<std::string> columns(entries.size());
  std::ranges::transform(entries, columns.begin(), &Entry::column);
  add(name, columns, times);
  return times;
}

void Table::add(const std::string& name, const std::vector<std::string>& columns, const Times& times) {
  for (const std::string& column : columns) {
    if (std::ranges::find(columns_, column) == columns_.end()) {
      columns_.push_back(column);
    }
  }
  rows_.emplace_back(name, times);
}

void Table::add_ratios(const std::string& name, const Times& above, const Times& below) {
  Times ratios;
  for (const auto& [column, time] : above) {
    if (below.contains(column)) {
      ratios[column] = time / below.at(column);
    }
  }
  if (!ratios.empty()) {
    rows_.emplace_back("*" + name + "*", ratios);
  }
}

void Table::add_speedups(const std::string& name, const Times& times, const std::string& column) {
  Times baseline;
  for (const auto& [other, time] : times) {
    if (other != column && times.contains(column)) {
      baseline[other] = times.at(column);
    }
  }
  add_ratios(name, baseline, times);
}

void Table::print() const {
  if (rows_.empty()) {
    return;
  }
  std::string head = "| " + heading_ + " |";
  std::string rule = "| --- |";
  for (const std::string& column : columns_) {
    head += " " + column + " |";
    rule += " --: |";
  }
  fmt::print("{}\n{}\n", head, rule);
  for (const auto& [name, times] : rows_) {
    fmt::print("| {} |", name);
    for (const std::string& column : columns_) {
      if (const auto found = times.find(column); found != times.end()) {
        fmt::print(" {:.{}f}", found->second, found->second < 10 ? 2 : (found->second < 100 ? 1 : 0));
      }
      fmt::print(" |");
    }
    fmt::print("\n");
  }
  fmt::print("\n");
  std::fflush(stdout);
}

}  // namespace runnel::bench
