#pragma once

#include <memory>
#include <runnel/export.hpp>

namespace runnel {

namespace detail {
struct Access;
struct EventState;
}  // namespace detail

/// A handle to a point in a device's queue, usable from any thread. It keeps the device alive.
/// Dropping it neither waits nor touches host memory.
class RUNNEL_EXPORT Event {
 public:
  /// Stands for no work, and so is ready.
  Event() = default;

  /// Whether the device has passed the point, with success or not. Polling alone makes progress.
  [[nodiscard]] bool ready() const;

  /// Returns when the device has passed the point.
  /// Throws LaunchError, at every call, if what the event stands for failed.
  void wait() const;

  /// The time from `start` to this event, negative if `start` is the later one.
  /// Throws ArgumentError unless both are from `timed_event()` of one device.
  [[nodiscard]] double seconds_since(const Event& start) const;

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::EventState> state_;
};

}  // namespace runnel
