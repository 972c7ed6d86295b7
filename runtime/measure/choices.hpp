#pragma once

// The schedules that tuning has chosen, and the file that keeps them.

#include <cstdint>
#include <map>
#include <runnel/device_info.hpp>
#include <runnel/tunable.hpp>
#include <string>
#include <vector>

#include "runtime/backend/schedule.hpp"
#include "runtime/backend/settings.hpp"

namespace runnel {

/// A number in a Schedule, with the values that are worth a trial.
struct Knob {
  const char* name;
  std::int32_t Schedule::*field;
  std::vector<std::int32_t> values;
};

[[nodiscard]] const std::vector<Knob>& all_knobs();

/// The fields that are set: "backend=compute walk=64".
[[nodiscard]] std::string describe(const Schedule& schedule);

/// A kernel's fingerprint, and the power of two that its element count rounds up to.
using ChoiceKey = std::pair<std::uint64_t, std::uint64_t>;

[[nodiscard]] ChoiceKey key_of(const ScheduleQuery& query);

[[nodiscard]] std::uint64_t fingerprint_of_tunable(const std::string& name);
[[nodiscard]] int default_value(const Device& device, const Tunable& tunable);

struct Choice {
  std::string name;  ///< Of the kernel or the Tunable.
  Schedule schedule{};
};

/// Serves as a ScheduleChooser.
struct Choices {
  std::map<ChoiceKey, Choice> by_key{};

  Schedule operator()(const ScheduleQuery& query) const {
    const auto found = by_key.find(key_of(query));
    return found == by_key.end() ? Schedule{} : found->second.schedule;
  }
};

/// There is one file for each device, API, and backend and storage that the settings name.
/// Empty without a cache folder.
[[nodiscard]] std::string tuning_path(const DeviceInfo& device, const Settings& settings);

/// A file that is stale or damaged gives none, and one warning per process on standard error.
[[nodiscard]] Choices load_choices(const std::string& path, const DeviceInfo& device);

/// Adds to the choices in the file, or replaces it if it is stale or damaged. Throws Error.
void save_choices(const std::string& path, const DeviceInfo& device, const Choices& choices);

}  // namespace runnel
