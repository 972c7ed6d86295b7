#pragma once

#include <doctest/doctest.h>

#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "runtime/calls/access.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {

using Floats = std::vector<float>;
using Texts = std::vector<std::string>;

/// 0, 1, 2 and so on.
inline Floats ramp(std::size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

/// What a device has done since this was attached to it.
struct Record : Observer {
  static std::shared_ptr<Record> of(const Device& device) {
    auto record = std::make_shared<Record>();
    detail::Access::state(device).observers().push_back(record);
    return record;
  }

  void observe(const Activity& activity) override {
    if (activity.kind == Activity::Kind::kPass) {
      passes.emplace_back(activity.name);
      reasons.emplace_back(activity.note);
    } else if (activity.kind == Activity::Kind::kCompile) {
      compiled.emplace_back(activity.name);
    }
  }

  Texts passes;
  Texts reasons;  ///< Why each pass ends where it does.
  Texts compiled;
};

/// Gives every later call on a device this schedule.
inline void force_schedule(const Device& device, const Schedule& schedule) {
  detail::Access::state(device).schedule_chooser() = [=](const ScheduleQuery&) { return schedule; };
}

/// A new device for each GL backend that test_devices() has.
inline std::vector<Device> gl_devices(DeviceOptions options = {}) {
  std::vector<Device> devices;
  for (const Device& device : test_devices()) {
    if (device.backend() != Backend::kCpu) {
      options.backend = device.backend();
      devices.push_back(Device::open(options));
    }
  }
  REQUIRE_MESSAGE(!devices.empty(), "this test needs the fragment or the compute backend");
  return devices;
}

}  // namespace runnel::test
