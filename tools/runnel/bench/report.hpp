#pragma once

// What `runnel bench` found. The fields are those of its JSON; times are in seconds.

#include <cstddef>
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

struct Report {
  std::string runnel;  ///< Its version.
  bool tuned = false;
  std::vector<ReportedDevice> devices{};
  std::vector<Case> cases{};
  std::vector<Crossover> crossovers{};
  std::vector<Unsupported> unsupported{};
  /// GLSL by workload, then by "kernel (backend)".
  std::map<std::string, std::map<std::string, std::string>> shaders{};
};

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
void print_summary(const Report& report);

void print_comparison(const Report& a, const Report& b);

}  // namespace runnel::tool
