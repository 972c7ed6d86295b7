#include "runtime/measure/instruments.hpp"

#include "runtime/calls/access.hpp"
#include "runtime/measure/choices.hpp"
#include "runtime/support/environment.hpp"

namespace runnel {

Device make_device(std::unique_ptr<Driver> driver, const Settings& settings, int index) {
  Device device =
      detail::Access::device(std::make_shared<detail::DeviceState>(std::move(driver), settings, index));
  detail::DeviceState& state = detail::Access::state(device);
  if (const std::string path = environment("RUNNEL_TRACE"); !path.empty()) {
    state.observers().push_back(make_tracer(path, device.name()));
  }
  if (switched_on("RUNNEL_PROFILE")) {
    state.observers().push_back(make_profiler(device.info()));
  }
  if (Choices choices = load_choices(tuning_path(device.info(), state.settings()), device.info());
      !choices.by_key.empty()) {
    state.schedule_chooser() = std::move(choices);
  }
  return device;
}

}  // namespace runnel
