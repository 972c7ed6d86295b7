#include "tests/support/devices.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <string_view>
#include <utility>

namespace runnel::test {
namespace {

bool is_wanted(std::string_view name) {
  const char* wanted = std::getenv("RUNNEL_TEST_BACKENDS");
  return wanted == nullptr || std::string_view(wanted).find(name) != std::string_view::npos;
}

std::vector<Device> open_devices() {
  std::vector<Device> devices;
  if (is_wanted("interpreter")) {
    devices.push_back(interpreter_device());
  }
  for (const Backend backend : {Backend::kFragment, Backend::kCompute, Backend::kCpu}) {
    try {
      if (is_wanted(to_string(backend))) {
        devices.push_back(Device::open({.backend = backend}));
      }
    } catch (const DeviceError& error) {
      fmt::print(stderr, "not testing the {} backend: {}\n", to_string(backend), error.what());
    }
  }
  return devices;
}

}  // namespace

Device interpreter_device(bool fusion, std::shared_ptr<InterpreterCounts> counts) {
  return make_device(make_interpreter(std::move(counts)), {.backend = Backend::kCpu, .fusion = fusion});
}

std::vector<Device>& test_devices() {
  static std::vector<Device> devices = open_devices();
  return devices;
}

std::string label(const Device& device) {
  return device.name() == "interpreter" ? device.name() : std::string(to_string(device.backend()));
}

}  // namespace runnel::test
