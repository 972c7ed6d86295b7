#pragma once

#include <functional>
#include <runnel/device.hpp>
#include <string>
#include <vector>

#include "tests/support/random.hpp"

namespace runnel::test {

struct Setup {
  std::string name;
  Device device;
};

/// test_devices(), and the GL backends again under other storages, limits and APIs.
/// A setup that this machine lacks is left out, with the reason on standard error.
[[nodiscard]] const std::vector<Setup>& setups();

/// Calls `test` `rounds` times on each setup. Each call has its own seed, and --rand-seed moves them all.
void for_each_setup(int rounds, const std::function<void(const Device&, Random&)>& test);

[[nodiscard]] bool is_gl(const Device& device);
/// False if the device lists the feature as missing.
[[nodiscard]] bool offers(const Device& device, const std::string& feature);

}  // namespace runnel::test
