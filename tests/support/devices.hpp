#pragma once

#include <memory>
#include <runnel/device.hpp>
#include <string>
#include <vector>

#include "tests/support/interpreter.hpp"
#include "tests/support/random.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {

/// A new device over the IR interpreter. It adds to `counts`, if given, as it works.
[[nodiscard]] Device interpreter_device(bool fusion = true,
                                        std::shared_ptr<InterpreterCounts> counts = nullptr);

/// One device for each of "interpreter", "fragment", "compute" and "cpu", opened once. If
/// RUNNEL_TEST_BACKENDS is set, only those that it names. One that does not open is a skipped
/// part, and fails one test of the differential suite.
[[nodiscard]] std::vector<Device>& test_devices();

/// Those that compute with `Real`. Each of the others is a skipped part.
template <typename Real>
[[nodiscard]] std::vector<Device> test_devices_for() {
  std::vector<Device> devices;
  for (const Device& device : test_devices()) {
    if (std::is_same_v<Real, double> && !capabilities(device).doubles) {
      skip_part("the device has no doubles");
    } else {
      devices.push_back(device);
    }
  }
  return devices;
}

/// Whether GL devices run on zink, which has faults that Runnel cannot work around.
[[nodiscard]] bool gl_is_zink();

/// "interpreter", or the name of the device's backend.
[[nodiscard]] std::string label(const Device& device);

}  // namespace runnel::test
