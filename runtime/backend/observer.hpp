#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <runnel/options.hpp>
#include <string_view>
#include <vector>

namespace runnel {

/// A finished piece of a device's work.
struct Activity {
  enum class Kind : std::uint8_t { kCompile, kUpload, kDownload, kPass };
  using Clock = std::chrono::steady_clock;

  Kind kind = Kind::kPass;
  std::string_view name{};  ///< The kernel's; those of a fused pass joined by " + ".
  std::string_view call{};  ///< Likewise the names of the user's calls that a pass works for, each once.
  Backend backend = Backend::kAuto;
  std::int64_t elements = 0;
  std::int64_t bytes = 0;     ///< Moved, or for a pass the size of all its streams.
  std::string_view note{};    ///< Why a pass was not fused with the next.
  Clock::time_point start{};  ///< A pass includes the compiles that it sets off.
  Clock::time_point end{};
};

/// While a device has observers it waits after each pass, so that the times are true.
class Observer {
 public:
  virtual ~Observer() = default;
  /// Called with the device locked.
  virtual void observe(const Activity& activity) = 0;
};

using Observers = std::vector<std::shared_ptr<Observer>>;

/// Runs `work` and tells the observers how long it took.
template <typename Work>
void observed(const Observers& observers, Activity activity, Work work) {
  if (observers.empty()) {
    return work();
  }
  activity.start = Activity::Clock::now();
  work();
  activity.end = Activity::Clock::now();
  for (const std::shared_ptr<Observer>& observer : observers) {
    observer->observe(activity);
  }
}

}  // namespace runnel
