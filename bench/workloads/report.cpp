#include "bench/workloads/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "bench/workloads/variant.hpp"

namespace runnel::bench {
namespace {

/// The workloads that have every baseline, over which the means are taken.
constexpr std::string_view kCoreWorkloads[] = {"saxpy",   "chain", "pricing", "mandelbrot",
                                               "stencil", "nbody", "sum"};

struct Column {
  std::string top;
  std::string bottom;
  std::function<std::optional<double>(const Row&)> value;
};

std::optional<double> time_of(const Row& row, const std::string& variant) {
  const auto found = row.milliseconds.find(variant);
  return found == row.milliseconds.end() ? std::nullopt : std::optional(found->second);
}

Column time_column(const std::string& variant) {
  return {variant, "", [=](const Row& row) { return time_of(row, variant); }};
}

Column ratio_column(const std::string& above, const std::string& below) {
  return {above, "/ " + below, [=](const Row& row) {
            const std::optional<double> a = time_of(row, above);
            const std::optional<double> b = time_of(row, below);
            return a && b ? std::optional(*a / *b) : std::nullopt;
          }};
}

void print_line(std::string_view label, const std::vector<Column>& columns,
                const std::function<std::string(const Column&)>& cell) {
  fmt::print("{:<18}", label);
  for (const Column& column : columns) {
    fmt::print("  {:>{}}", cell(column), std::max({column.top.size(), column.bottom.size(), std::size_t{7}}));
  }
  fmt::print("\n");
}

std::string figure(std::optional<double> value) { return value ? fmt::format("{:.2f}", *value) : "-"; }

/// Leaves out the columns that are empty, and returns the others.
std::vector<Column> print_table(std::string_view title, const std::vector<Row>& rows,
                                std::vector<Column> columns) {
  std::erase_if(columns,
                [&](const Column& column) { return std::none_of(rows.begin(), rows.end(), column.value); });
  if (columns.empty()) {
    return {};
  }
  fmt::print("\n{}\n", title);
  print_line("", columns, [](const Column& column) { return column.top; });
  if (!columns.back().bottom.empty()) {
    print_line("", columns, [](const Column& column) { return column.bottom; });
  }
  for (const Row& row : rows) {
    print_line(row.name, columns, [&](const Column& column) { return figure(column.value(row)); });
  }
  return columns;
}

/// Has no value unless every core workload but `without` has one.
std::optional<double> geometric_mean(const std::vector<Row>& rows, const Column& column,
                                     std::string_view without) {
  double logs = 0;
  int count = 0;
  for (const std::string_view name : kCoreWorkloads) {
    if (name == without) {
      continue;
    }
    const auto row =
        std::find_if(rows.begin(), rows.end(), [&](const Row& each) { return each.name == name; });
    const std::optional<double> value = row == rows.end() ? std::nullopt : column.value(*row);
    if (!value) {
      return std::nullopt;
    }
    logs += std::log(*value);
    ++count;
  }
  return std::exp(logs / count);
}

}  // namespace

void print_report(const std::vector<Row>& rows) {
  std::vector<Row> workloads;
  std::vector<Row> transfers;
  std::vector<Row> launches;
  for (const Row& row : rows) {
    (row.name.ends_with("launch") ? launches
     : row.name.ends_with("load") ? transfers
                                  : workloads)
        .push_back(row);
  }

  print_table("Best milliseconds", workloads,
              {time_column("fragment-plain"), time_column("fragment-tuned"), time_column("runnel-fragment"),
               time_column("compute-plain"), time_column("compute-tuned"), time_column("runnel-compute"),
               time_column("native"), time_column("opencl"), time_column("runnel-cpu")});
  const std::vector<Column> ratios = print_table(
      "Ratios of times", workloads,
      {ratio_column("fragment-plain", "runnel-fragment"), ratio_column("runnel-fragment", "fragment-tuned"),
       ratio_column("compute-plain", "runnel-compute"), ratio_column("runnel-compute", "compute-tuned"),
       ratio_column("runnel-cpu", "native"), ratio_column("opencl", "runnel-cpu")});
  if (!ratios.empty()) {
    print_line("geomean, first 7", ratios,
               [&](const Column& column) { return figure(geometric_mean(workloads, column, "")); });
    print_line("  without chain", ratios,
               [&](const Column& column) { return figure(geometric_mean(workloads, column, "chain")); });
  }

  print_table("Dense transfers, best milliseconds", transfers,
              {time_column("gl-fragment"), time_column("runnel-fragment"), time_column("gl-compute"),
               time_column("runnel-compute"), ratio_column("runnel-fragment", "gl-fragment"),
               ratio_column("runnel-compute", "gl-compute")});
  static_assert(kSmallLaunches == 1000, "milliseconds in all are microseconds each");
  print_table("Microseconds per small launch, over 1000 and one finish; only 'fused' has fusion on", launches,
              {time_column("gl-fragment"), time_column("runnel-fragment"), time_column("fused-fragment"),
               time_column("gl-compute"), time_column("runnel-compute"), time_column("fused-compute")});
}

}  // namespace runnel::bench
