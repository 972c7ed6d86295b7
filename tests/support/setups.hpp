#pragma once

#include <functional>
#include <runnel/device.hpp>
#include <string>
#include <vector>

#include "tests/support/random.hpp"

namespace runnel {
struct Settings;
}

namespace runnel::test {

struct Setup {
  std::string name;
  Device device;
};

/// test_devices(), and the GL backends again under other storages, limits and APIs.
/// The calls of those are watched: see strict_gl.hpp. A setup that this machine lacks is a skipped part.
[[nodiscard]] const std::vector<Setup>& setups();

/// test_devices(), and the GL backends again through each other path that compiles arithmetic.
[[nodiscard]] const std::vector<Setup>& arithmetic_setups();

/// Calls `test` `rounds` times on each setup. Each call has its own seed, and --rand-seed moves them all.
void for_each_setup(int rounds, const std::function<void(const Device&, Random&)>& test);

/// The first GL device that opens with settings that only tests can give. Its calls are watched.
[[nodiscard]] Device open_strict_gl(const Settings& settings);

[[nodiscard]] bool is_gl(const Device& device);
/// False on hardware, and under the limit `hardware`.
[[nodiscard]] bool has_software_schedules(const Device& device);
/// Whether it interprets its shaders, and would take minutes over a large case. That counts as a skipped
/// part.
[[nodiscard]] bool is_too_slow(const Device& device);
/// False if the device lists the feature as missing, which counts as a skipped part.
[[nodiscard]] bool offers(const Device& device, const std::string& feature);
/// The same for scatters on the device's own backend.
[[nodiscard]] bool runs_scatters(const Device& device);

}  // namespace runnel::test
