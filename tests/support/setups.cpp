#include "tests/support/setups.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "backends/registry/registry.hpp"
#include "runtime/backend/driver.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/measure/instruments.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/strict_gl.hpp"

namespace runnel::test {
namespace {

// A slab holds 1024 texels, so the larger test streams take several.
constexpr const char* kSmall = "texture=32,buffer=16384";

/// The same device again, with the schedules that it would get if it were a GPU.
Device with_hardware_schedules(const Device& device) {
  Settings settings = resolve_settings({.backend = device.backend()});
  settings.limits.hardware_schedules = true;
  return open_strict_gl(settings);
}

std::vector<Setup> open_setups() {
  const std::pair<const char*, DeviceOptions> variants[] = {
      {"small 2d", {.storage = Storage::k2d, .limits = kSmall}},
      {"small buffers, unpacked", {.storage = Storage::kBuffer, .packing = false, .limits = kSmall}},
      {"rect, unfused", {.storage = Storage::kRect, .fusion = false}},
      {"es31-min", {.api = Api::kGles, .limits = "es31-min"}},
  };
  std::vector<Setup> opened;
  for (const Device& device : test_devices()) {
    opened.push_back({label(device), device});
    if (!is_gl(device)) {
      continue;
    }
    opened.push_back({label(device) + ", hardware schedules",
                      device.info().software ? with_hardware_schedules(device) : device});
    for (auto [name, options] : variants) {
      options.backend = device.backend();
      if (const std::optional<Device> variant = open_or_skip_part(options)) {
        watch_calls(*variant);
        opened.push_back({fmt::format("{}, {}", label(device), name), *variant});
      }
    }
  }
  return opened;
}

std::vector<Setup> open_arithmetic_setups() {
  const std::pair<const char*, DeviceOptions> variants[] = {
      {"hardware paths", {.limits = "hardware"}},
      {"SPIR-V", {.shaders = Shaders::kSpirv, .limits = "hardware"}},
      {"OpenGL ES", {.api = Api::kGles, .limits = "es31-min"}}};
  std::vector<Setup> opened;
  for (const Device& device : test_devices()) {
    opened.push_back({label(device), device});
    for (auto [name, options] : variants) {
      options.backend = device.backend();
      if (const std::optional<Device> variant = is_gl(device) ? open_or_skip_part(options) : std::nullopt) {
        opened.push_back({fmt::format("{}, {}", label(device), name), *variant});
      }
    }
  }
  return opened;
}

}  // namespace

Device open_strict_gl(const Settings& settings) {
  std::string reasons;
  for (const std::unique_ptr<Candidate>& candidate : find_candidates(registered_backends())) {
    if (candidate->device_class() == DeviceClass::kCpu) {
      continue;
    }
    try {
      Device device = make_device(candidate->open(settings), settings);
      watch_calls(device);
      return device;
    } catch (const DeviceError& error) {
      reasons += fmt::format("{}: {}\n", candidate->label(), error.what());
    }
  }
  throw DeviceError(reasons);
}

const std::vector<Setup>& setups() {
  static const std::vector<Setup> all = open_setups();
  return all;
}

const std::vector<Setup>& arithmetic_setups() {
  static const std::vector<Setup> all = open_arithmetic_setups();
  return all;
}

void for_each_setup(int rounds, const std::function<void(const Device&, Random&)>& test) {
  REQUIRE_FALSE(setups().empty());
  for (const Setup& setup : setups()) {
    // From the name, so that it does not depend on which other setups opened.
    std::uint64_t seed = doctest::getContextOptions()->rand_seed;
    for (const char letter : setup.name) {
      seed = seed * 31 + letter;
    }
    for (int round = 0; round < rounds; ++round) {
      INFO(setup.name, ", round ", round);
      Random random(seed + round);
      CHECK_NOTHROW(test(setup.device, random));
    }
  }
}

bool is_gl(const Device& device) { return device.backend() != Backend::kCpu; }

bool has_software_schedules(const Device& device) {
  return device.info().software && !detail::Access::state(device).settings().limits.hardware_schedules;
}

bool is_too_slow(const Device& device) {
  const bool slow = device.name() == "softpipe";
  if (slow) {
    skip_part("a large case would take softpipe minutes");
  }
  return slow;
}

bool runs_scatters(const Device& device) {
  if (device.backend() == Backend::kFragment && !device.info().limit("fragment storage blocks")) {
    skip_part("this driver's fragment shaders cannot scatter");
    return false;
  }
  return true;
}

bool offers(const Device& device, const std::string& feature) {
  const std::vector<Feature>& features = device.info().features;
  const auto found = std::ranges::find(features, feature, &Feature::name);
  if (found == features.end() || found->missing.empty()) {
    return true;
  }
  skip_part(fmt::format("{} {}", feature, found->missing));
  return false;
}

}  // namespace runnel::test
