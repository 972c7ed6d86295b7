#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/backend/observer.hpp"

namespace runnel {

/// The passes of one form, or the transfers in one direction. Times are in seconds.
struct ProfileRow {
  std::string call;  ///< As in Activity, or empty for transfers.
  std::string pass;  ///< Its name, or "upload" or "download".
  std::string backend;
  std::string ends_here{};
  std::int64_t count = 0;
  double bytes = 0;
  double seconds = 0;  ///< Without the next two.
  double compiling = 0;
  /// By how much the first pass of each size was slower than the later ones: a driver may compile only
  /// then, and new storage gets its pages.
  double first_launch = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfileRow, call, pass, backend, ends_here, count, bytes, seconds,
                                   compiling, first_launch)

/// Sums up the work of any number of devices.
class Profile : public std::enable_shared_from_this<Profile> {
 public:
  /// One for each device.
  [[nodiscard]] std::shared_ptr<Observer> observer();
  /// In the order of their first appearance.
  [[nodiscard]] std::vector<ProfileRow> rows() const;

  /// `seconds` leaves out the activities inside it, of which compiles took `compiling`.
  void add(const Activity& activity, double seconds, double compiling);

 private:
  struct OfOneSize {
    double first = 0;
    double later = 0;
    std::int64_t later_count = -1;
  };
  struct Tally {
    std::size_t place = 0;
    ProfileRow row;
    std::map<std::int64_t, OfOneSize> by_elements{};
  };

  mutable std::mutex mutex_;
  std::map<std::tuple<std::string, std::string, Backend>, Tally> tallies_;
};

}  // namespace runnel
