#include "runtime/measure/instruments.hpp"

#include "runtime/launch/queue/access.hpp"
#include "runtime/measure/choices.hpp"
#include "runtime/support/environment.hpp"

namespace runnel {

void attach_instruments(const Device& device) {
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
}

}  // namespace runnel
