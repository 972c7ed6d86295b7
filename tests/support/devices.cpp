#include "tests/support/devices.hpp"

#include <cstdlib>
#include <string_view>
#include <utility>

#include "runtime/measure/instruments.hpp"
#include "tests/support/skip.hpp"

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
    if (const auto device =
            is_wanted(to_string(backend)) ? open_or_skip_part({.backend = backend}) : std::nullopt) {
      devices.push_back(*device);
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

bool gl_is_zink() { return Device::open({.backend = Backend::kFragment}).name().starts_with("zink"); }

std::string label(const Device& device) {
  return device.name() == "interpreter" ? device.name() : std::string(to_string(device.backend()));
}

}  // namespace runnel::test
