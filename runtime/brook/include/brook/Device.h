#pragma once

// Brook+'s choice of device.

#include <brook/bridge.h>

namespace brook {
inline namespace plus {
class Device {
 public:
  Device(const char* type, const char* target) : type_(type), target_(target) {}

  /// "cal" for a GL device, or "cpu".
  const char* getType() const { return type_; }
  /// Its name as BRT_RUNTIME takes it.
  const char* getTarget() const { return target_; }

 private:
  const char* type_;
  const char* target_;
};

/// The devices of a type, which is "all", "cal" or "cpu", as an array that is never freed.
/// Null if there are none.
RUNNEL_BROOK_EXPORT Device* getDevices(const char* type, unsigned int* count);

/// Puts the calling thread's new streams on the first of `devices`. Returns the device that it used
/// until now, or null; `old_count`, unless null, gets 1 or 0 to match.
RUNNEL_BROOK_EXPORT Device* useDevices(Device* devices, unsigned int count, unsigned int* old_count);

}  // namespace plus
}  // namespace brook
