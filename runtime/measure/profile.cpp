#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <mutex>
#include <set>

#include "runtime/measure/instruments.hpp"

namespace runnel {
namespace {

class ProfileTable {
 public:
  /// Never freed, so static destructors may still use devices.
  static ProfileTable& instance() {
    static ProfileTable* const table = [] {
      std::atexit([] { instance().print(); });
      return new ProfileTable;
    }();
    return *table;
  }

  void add_device(const DeviceInfo& device) {
    const std::lock_guard lock(mutex_);
    devices_.insert(
        fmt::format("{}; {}{}", device.name, device.api, device.software ? "; a software driver" : ""));
  }

  void add(std::string_view name, std::string_view backend, double seconds, double compile_seconds,
           std::int64_t bytes) {
    const std::lock_guard lock(mutex_);
    Totals& totals = rows_[{std::string(name), backend}];
    ++totals.count;
    totals.seconds += seconds;
    totals.best = std::min(totals.best, seconds);
    totals.compile_seconds += compile_seconds;
    totals.bytes += static_cast<double>(bytes);
  }

 private:
  struct Totals {
    std::int64_t count = 0;
    double seconds = 0;
    double best = std::numeric_limits<double>::infinity();
    double compile_seconds = 0;
    double bytes = 0;
  };
  using Label = std::pair<std::string, std::string_view>;  ///< Name and backend.

  void print() {
    const std::lock_guard lock(mutex_);
    std::vector<std::pair<Label, Totals>> rows(rows_.begin(), rows_.end());
    std::stable_sort(rows.begin(), rows.end(),
                     [](auto& a, auto& b) { return a.second.seconds > b.second.seconds; });
    double all = 0;
    for (const auto& [label, totals] : rows) {
      all += totals.seconds;
    }
    std::fflush(stdout);
    for (const std::string& device : devices_) {
      fmt::print(stderr, "Profile on {}\n", device);
    }
    fmt::print(stderr, "{:>6}{:>11}{:>8}{:>10}{:>10}{:>8}{:>12}  {:<9}{}\n", "share", "total ms", "count",
               "mean ms", "best ms", "GB/s", "compile ms", "backend", "kernel");
    for (const auto& [label, totals] : rows) {
      fmt::print(stderr, "{:>5.1f}%{:>11.3f}{:>8}{:>10.3f}{:>10.3f}{:>8.2f}{:>12.1f}  {:<9}{}\n",
                 100 * totals.seconds / all, 1e3 * totals.seconds, totals.count,
                 1e3 * totals.seconds / static_cast<double>(totals.count), 1e3 * totals.best,
                 totals.bytes / totals.seconds / 1e9, 1e3 * totals.compile_seconds, label.second,
                 label.first);
    }
  }

  std::mutex mutex_;
  std::set<std::string> devices_;
  std::map<Label, Totals> rows_;
};

class Profiler : public Observer {
 public:
  void observe(const Activity& activity) override {
    const double seconds = std::chrono::duration<double>(activity.end - activity.start).count();
    if (activity.kind == Activity::Kind::kCompile) {
      compiles_.emplace_back(activity.start, seconds);
      return;
    }
    double compile_seconds = 0;
    for (const auto& [start, duration] : std::exchange(compiles_, {})) {
      compile_seconds += start >= activity.start ? duration : 0;
    }
    const bool pass = activity.kind == Activity::Kind::kPass;
    const char* transfer = activity.kind == Activity::Kind::kUpload ? "(upload)" : "(download)";
    ProfileTable::instance().add(pass ? activity.name : transfer, pass ? to_string(activity.backend) : "",
                                 seconds - compile_seconds, compile_seconds, activity.bytes);
  }

 private:
  /// A compile is reported before the pass that it is part of.
  std::vector<std::pair<Activity::Clock::time_point, double>> compiles_;
};

}  // namespace

std::shared_ptr<Observer> make_profiler(const DeviceInfo& device) {
  ProfileTable::instance().add_device(device);
  return std::make_shared<Profiler>();
}

}  // namespace runnel
