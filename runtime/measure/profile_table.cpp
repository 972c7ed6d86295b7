#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>

#include "runtime/measure/instruments.hpp"
#include "runtime/measure/profile.hpp"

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

  std::shared_ptr<Observer> observer_for(const Device& device) {
    const DeviceInfo& info = device.info();
    const std::lock_guard lock(mutex_);
    if (!copy_bandwidths_.contains(to_string(device.backend()))) {
      const double bandwidth = copy_bandwidth_of(device);
      for (const Backend backend : info.backends) {
        copy_bandwidths_.emplace(to_string(backend), bandwidth);
      }
    }
    devices_.insert(fmt::format("{}; {}{}; copies {:.1f} GB/s", info.name, info.api,
                                info.software ? "; a software driver" : "",
                                copy_bandwidths_.at(to_string(device.backend())) / 1e9));
    return profile_->observer();
  }

 private:
  /// One for each call and backend, the longest first.
  [[nodiscard]] std::vector<ProfileRow> calls() const {
    std::vector<ProfileRow> calls;
    for (ProfileRow row : profile_->rows()) {
      row.call = row.backend.empty() ? '(' + row.pass + ')' : row.call;
      const auto same = std::ranges::find_if(calls, [&](const ProfileRow& call) {
        return call.call == row.call && call.backend == row.backend;
      });
      ProfileRow& call =
          same != calls.end() ? *same : calls.emplace_back(ProfileRow{row.call, "", row.backend});
      call.count += row.count;
      call.bytes += row.bytes;
      call.seconds += row.seconds;
      call.compiling += row.compiling;
      call.first_launch += row.first_launch;
    }
    std::ranges::stable_sort(calls, std::greater(), &ProfileRow::seconds);
    return calls;
  }

  void print() {
    const std::lock_guard lock(mutex_);
    const std::vector<ProfileRow> rows = calls();
    double all = 0;
    for (const ProfileRow& row : rows) {
      all += row.seconds;
    }
    std::fflush(stdout);
    for (const std::string& device : devices_) {
      fmt::print(stderr, "Profile on {}\n", device);
    }
    fmt::print(stderr, "{:>6}{:>11}{:>8}{:>10}{:>8}{:>9}{:>12}{:>10}  {:<9}{}\n", "share", "total ms",
               "passes", "MB", "GB/s", "of copy", "compile ms", "first ms", "backend", "call");
    for (const ProfileRow& row : rows) {
      const auto copy = copy_bandwidths_.find(row.backend);
      const double bandwidth = row.bytes / row.seconds;
      const bool has_share = copy != copy_bandwidths_.end() && copy->second > 0;
      fmt::print(stderr, "{:>5.1f}%{:>11.3f}{:>8}{:>10.1f}{:>8.2f}{:>9}{:>12.1f}{:>10.1f}  {:<9}{}\n",
                 100 * row.seconds / all, 1e3 * row.seconds, row.count, row.bytes / 1e6, bandwidth / 1e9,
                 has_share ? fmt::format("{:.0f}%", 100 * bandwidth / copy->second) : "", 1e3 * row.compiling,
                 1e3 * row.first_launch, row.backend, row.call);
    }
  }

  std::mutex mutex_;
  std::set<std::string> devices_;
  std::map<std::string_view, double> copy_bandwidths_;  ///< By backend.
  std::shared_ptr<Profile> profile_ = std::make_shared<Profile>();
};

}  // namespace

std::shared_ptr<Observer> make_profiler(const Device& device) {
  return ProfileTable::instance().observer_for(device);
}

}  // namespace runnel
