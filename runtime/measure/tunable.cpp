#include <algorithm>
#include <runnel/tunable.hpp>

#include "runtime/calls/access.hpp"
#include "runtime/measure/choices.hpp"

namespace runnel {

int default_value(const Device& device, const Tunable& tunable) {
  const Processor processor = capabilities(device).processor;
  if (processor == Processor::kHost) {
    return tunable.cpu;
  }
  return processor == Processor::kGpu ? tunable.hardware : tunable.software;
}

int scheduled(const Device& device, const Tunable& tunable, std::int64_t elements) {
  detail::DeviceState& state = detail::Access::state(device);
  const auto lock = state.lock();
  const std::optional<int> chosen = state
                                        .schedule_for({.fingerprint = fingerprint_of_tunable(tunable.name),
                                                       .elements = std::max<std::int64_t>(elements, 0),
                                                       .tunable = &tunable})
                                        .value;
  // A tuning file may have been edited, or may date from another list of trials.
  const bool valid = chosen && std::count(tunable.trials.begin(), tunable.trials.end(), *chosen) > 0;
  return valid ? *chosen : default_value(device, tunable);
}

}  // namespace runnel
