// `runnel selftest`: runs the checks and a few timings on each backend of one device, and reports.

#include <algorithm>
#include <cstdio>
#include <map>

#include "runtime/measure/json.hpp"
#include "runtime/support/files.hpp"
#include "tools/rows/rows.hpp"
#include "tools/runnel/commands.hpp"
#include "tools/runnel/devices.hpp"
#include "tools/runnel/selftest/checks.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::tool {
namespace {

using Status = Outcome::Status;

constexpr int kSelftestVersion = 1;
// In the order of Status.
constexpr const char* kStatusNames[] = {"passed", "failed", "skipped"};

/// One for each backend to test.
std::vector<Device> open_backends(DeviceOptions options) {
  const Device best = Device::open(options);
  if (options.backend.value_or(Backend::kAuto) != Backend::kAuto) {
    return {best};
  }
  std::vector<Device> devices;
  options.device = std::to_string(best.info().index);
  for (const Backend backend : best.info().backends) {
    options.backend = backend;
    devices.push_back(Device::open(options));
  }
  return devices;
}

class Selftest {
 public:
  explicit Selftest(const SelftestRequest& request)
      : only_(request.only), devices_(open_backends(request.device)) {
    const DeviceInfo& info = devices_.front().info();
    fmt::print("{}: {}, {}{}\n", info.name, info.api, info.driver,
               info.software ? " (a software driver)" : "");
  }

  void run_checks(const std::string& group, const std::vector<Check>& checks) {
    for (const Check& check : checks) {
      if (const std::string name = group + ": " + check.name; is_wanted(name)) {
        std::string line;
        for (const Device& device : devices_) {
          line += note(name, device, outcome_of(check, device), "ok");
        }
        print_line(name, line);
      }
    }
  }

  /// Their results are checked too.
  void run_timings() {
    const bool is_gpu = !devices_.front().info().software && devices_.front().backend() != Backend::kCpu;
    for (const bench::Row& row : bench::brief_rows(is_gpu ? 24 : 20)) {
      if (const std::string name = "speed: " + row.name; is_wanted(name)) {
        const bench::Work work = row.make();
        std::string line;
        for (const Device& device : devices_) {
          std::string figures;
          const Outcome outcome =
              outcome_of({name, [&](const Device&) { figures = time(row, work, device); }}, device);
          line += note(name, device, outcome, figures);
        }
        print_line(name, line);
      }
    }
  }

  [[nodiscard]] bool ran_nothing() const { return checks_.empty(); }
  [[nodiscard]] bool is_right() const { return !counts_.contains(Status::kFailed); }

  void print_verdict() const {
    const bool right = is_right();
    std::map<Status, int> counts = counts_;
    fmt::print("\n{}: {} passed, {} failed, {} skipped.\n",
               right ? "This device gives right answers" : "THIS DEVICE FAILED", counts[Status::kPassed],
               counts[Status::kFailed], counts[Status::kSkipped]);
    if (devices_.front().backend() == Backend::kCpu) {
      fmt::print(
          "No GL driver was tested. 'runnel devices' lists them, and --backend compute tests the best.\n");
    }
  }

  [[nodiscard]] std::string report() const {
    const nlohmann::ordered_json document = {{"format", "runnel-selftest"},
                                             {"version", kSelftestVersion},
                                             {"runnel", version()},
                                             {"passed", is_right()},
                                             {"device", device_json(devices_.front().info())},
                                             {"checks", checks_},
                                             {"timings", timings_}};
    return json_text(document, 1) + '\n';
  }

 private:
  [[nodiscard]] bool is_wanted(const std::string& name) const {
    return name.find(only_) != std::string::npos;
  }

  /// At once, so that the last line shows where a driver crashed.
  static void print_line(const std::string& name, const std::string& outcomes) {
    fmt::print("{:<42}{}\n", name, outcomes);
    std::fflush(stdout);
  }

  /// Records an outcome, and returns its part of the line.
  std::string note(const std::string& name, const Device& device, const Outcome& outcome,
                   const std::string& success) {
    ++counts_[outcome.status];
    checks_.push_back({{"name", name},
                       {"backend", to_string(device.backend())},
                       {"status", kStatusNames[static_cast<int>(outcome.status)]},
                       {"reason", outcome.reason}});
    if (outcome.status == Status::kPassed) {
      return fmt::format("  {} {}", to_string(device.backend()), success);
    }
    return fmt::format("  {} {} ({})", to_string(device.backend()),
                       outcome.status == Status::kFailed ? "FAILED" : "skipped", outcome.reason);
  }

  /// Work in place is timed with the copy that restores its input.
  std::string time(const bench::Row& row, const bench::Work& work, const Device& device) {
    const bench::Run run = work.prepare(device);
    AnyStream result;
    const auto call = [&] {
      if (run.restore) {
        run.restore();
      }
      result = run.call();
    };
    const double seconds = measure(device, call, {.max_seconds = 0.2, .min_rounds = 3}).median;
    if (!bench::is_right(work, result)) {
      throw Error("the result is wrong");
    }
    timings_.push_back({{"name", row.name},
                        {"backend", to_string(device.backend())},
                        {"seconds", seconds},
                        {"bytes", work.bytes}});
    return fmt::format("{:.3g} ms{}", 1000 * seconds,
                       work.bytes > 0 ? fmt::format(" ({:.4g} GB/s)", work.bytes / seconds / 1e9) : "");
  }

  std::string only_;
  std::vector<Device> devices_;
  std::map<Status, int> counts_;
  nlohmann::ordered_json checks_ = nlohmann::ordered_json::array();
  nlohmann::ordered_json timings_ = nlohmann::ordered_json::array();
};

}  // namespace

int selftest(const SelftestRequest& request) {
  if (!request.json.empty()) {
    require_writable(request.json);
  }
  Selftest test(request);
  test.run_checks("conformance", conformance_checks());
  test.run_checks("numerics", numeric_checks());
  test.run_checks("algorithms", algorithm_checks());
  test.run_timings();
  if (test.ran_nothing()) {
    throw ArgumentError(fmt::format(
        "no check has '{}' in its name; the groups are conformance, numerics, algorithms and speed",
        request.only));
  }
  test.print_verdict();
  if (!request.json.empty()) {
    write_file(request.json, test.report());
  } else if (!test.is_right()) {
    fmt::print("Run it with --json FILE for a report to attach to a bug.\n");
  }
  return test.is_right() ? 0 : 1;
}

}  // namespace runnel::tool
