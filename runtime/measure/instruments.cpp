#include "runtime/measure/instruments.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "runtime/launch/access.hpp"
#include "runtime/measure/choices.hpp"

namespace runnel {

void attach_instruments(const Device& device) {
  detail::DeviceState& state = detail::Access::state(device);
  if (const char* path = std::getenv("RUNNEL_TRACE"); path != nullptr && *path != '\0') {
    state.observers().push_back(make_tracer(path, device.name()));
  }
  const char* variable = std::getenv("RUNNEL_PROFILE");
  if (const std::string_view value = variable == nullptr ? "" : variable; value == "1") {
    state.observers().push_back(make_profiler(device.info()));
  } else if (!value.empty() && value != "0") {
    throw ArgumentError(fmt::format("RUNNEL_PROFILE: unknown value '{}'; the known ones are 0, 1", value));
  }
  if (Choices choices = load_choices(tuning_path(device.info(), state.settings()), device.info());
      !choices.by_key.empty()) {
    state.schedule_chooser() = std::move(choices);
  }
}

}  // namespace runnel
