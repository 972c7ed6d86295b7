#include "runtime/measure/instruments.hpp"

#include <runnel/measure.hpp>
#include <utility>

#include "runtime/calls/access.hpp"
#include "runtime/measure/choices.hpp"
#include "runtime/measure/watch.hpp"
#include "runtime/support/environment.hpp"

namespace runnel {

Device make_device(std::unique_ptr<Driver> driver, const Settings& settings, int index) {
  const int rank = driver->rank();
  Device device =
      detail::Access::device(std::make_shared<detail::DeviceState>(std::move(driver), settings, index));
  detail::DeviceState& state = detail::Access::state(device);
  if (switched_on("RUNNEL_PROFILE")) {
    const Observers others =
        std::exchange(state.observers(), {});  // The profiler's own copies are not theirs to see.
    const std::shared_ptr<Observer> profiler = make_profiler(device);
    state.observers() = others;
    state.observers().push_back(profiler);
  }
  if (const std::string path = environment("RUNNEL_TRACE"); !path.empty()) {
    state.observers().push_back(
        make_tracer(rank > 0 ? path + "." + std::to_string(rank) : path, device.name()));
  }
  if (Choices choices = load_choices(tuning_path(device.info(), state.settings()), device.info());
      !choices.by_key.empty()) {
    state.schedule_chooser() = std::move(choices);
  }
  if (const std::string folder = environment(kWatchFolderVariable); !folder.empty()) {
    watch(device, folder);
  }
  return device;
}

double copy_bandwidth_of(const Device& device) {
  try {
    const Stream<float> from = device.stream<float>({4096, 4096});
    const Stream<float> to = device.stream<float>(from.shape());
    from.fill(1);
    device.flush();
    const Timing timing =
        measure(device, [&] { to.copy_from(from); }, {.min_rounds = 3, .max_rounds = 3, .batch_seconds = 0});
    return static_cast<double>(2 * sizeof(float) * from.size()) / timing.best;
  } catch (const LaunchError&) {
    return 0;
  }
}

}  // namespace runnel
