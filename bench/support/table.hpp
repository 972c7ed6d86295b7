#pragma once

// What the benchmarks of the algorithms share: the command line, and a Markdown table of timings.

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <runnel/device.hpp>
#include <span>
#include <string>
#include <vector>

namespace runnel::bench {

struct Bench {
  std::vector<Device> devices;  ///< Fragment, compute and the CPU, of those that open.
  std::string filter{};         ///< Only rows whose name contains it run.
  std::string only{};           ///< If not empty, only these columns run, with commas between.
  int rounds = 5;
  bool small = false;  ///< Sizes that only show that everything works.

  [[nodiscard]] bool wants(const std::string& row) const { return row.find(filter) != std::string::npos; }
  [[nodiscard]] bool wants_column(const std::string& column) const {
    return only.empty() || ("," + only + ",").find("," + column + ",") != std::string::npos;
  }
};

/// Reads the command line and opens the devices. Throws with the usage if it is wrong.
[[nodiscard]] Bench start(const std::string& program, std::span<char*> arguments);

/// One way to do a row's work.
struct Entry {
  std::string column;
  std::function<void()> call;
  std::function<bool()> is_right;   ///< Asked once, after the last call.
  std::optional<Device> device{};   ///< That `call` records its work on.
  std::function<void()> restore{};  ///< Runs before each call, off the clock: for work in place.
  std::function<void()> finish{};   ///< Waits for work that `call` queued elsewhere than on `device`.
};

/// "Fragment", "Compute" or "CPU".
[[nodiscard]] std::string column_of(const Device& device);

/// Milliseconds, by column.
using Times = std::map<std::string, double>;

/// The entries' best times in interleaved rounds. Throws, with the row's name, if a result is wrong.
[[nodiscard]] Times time_entries(const Bench& bench, const std::string& name,
                                 const std::vector<Entry>& entries);

/// Columns appear in the order in which rows first name them.
class Table {
 public:
  Table(const Bench& bench, std::string heading) : bench_(bench), heading_(std::move(heading)) {}

  /// Adds a row of `time_entries`, for the columns that are wanted.
  Times time(const std::string& name, std::vector<Entry> entries);

  /// Adds a row that was timed elsewhere.
  void add(const std::string& name, const std::vector<std::string>& columns, const Times& times);

  /// Adds a row of `above / below` for the columns that both have, if there are any.
  void add_ratios(const std::string& name, const Times& above, const Times& below);
  /// Adds a row of `times[column]` over each of the other times, if that column ran.
  void add_speedups(const std::string& name, const Times& times, const std::string& column);

  /// Prints nothing if no row ran.
  void print() const;

 private:
  const Bench& bench_;
  std::string heading_;
  std::vector<std::string> columns_;
  std::vector<std::pair<std::string, Times>> rows_;
};

}  // namespace runnel::bench
