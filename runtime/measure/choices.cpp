#include "runtime/measure/choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <limits>
#include <mutex>
#include <nlohmann/json.hpp>
#include <runnel/error.hpp>
#include <runnel/module.hpp>
#include <set>

#include "runtime/measure/json.hpp"
#include "runtime/support/cache.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/key.hpp"

namespace runnel {
namespace {

using Json = nlohmann::ordered_json;

/// What must match for a file to be used.
Json identity_of(const DeviceInfo& device) {
  return {{"format", "runnel-tuning"},
          {"version", 1},
          {"device", device.name},
          {"api", device.api},
          {"driver", device.driver}};
}

template <typename Option>
Option read_option(const Json& entry, const char* name, const std::vector<Option>& offered) {
  const auto option = parse_option<Option>(entry.value(name, "auto"));
  if (option != Option::kAuto && std::find(offered.begin(), offered.end(), option) == offered.end()) {
    throw Error(fmt::format("the device has no {} {}", to_string(option), name));
  }
  return option;
}

/// An editor may write 8 as 8.0.
template <typename Integer>
Integer read_whole(const Json& entry, const char* name) {
  const auto number = entry.at(name).get<double>();
  if (number != std::floor(number) || number < static_cast<double>(std::numeric_limits<Integer>::min()) ||
      number >= std::ldexp(1.0, std::numeric_limits<Integer>::digits)) {
    throw Error(fmt::format("{} is no value of {}", entry.at(name).dump(), name));
  }
  return static_cast<Integer>(number);
}

Schedule read_schedule(const Json& entry, const DeviceInfo& device) {
  Schedule schedule{read_option(entry, "backend", device.backends),
                    read_option(entry, "storage", device.storages)};
  for (const Knob& knob : all_knobs()) {
    if (entry.contains(knob.name)) {
      const auto found = std::find(knob.values.begin(), knob.values.end(), entry[knob.name].get<double>());
      if (found == knob.values.end()) {
        throw Error(fmt::format("{} is no value of {}", entry[knob.name].dump(), knob.name));
      }
      schedule.*knob.field = *found;
    }
  }
  if (entry.contains("value")) {
    schedule.value = read_whole<int>(entry, "value");
  }
  return schedule;
}

/// Throws std::exception with the reason why the file is of no use.
Choices read_choices(const std::string& path, const DeviceInfo& device) {
  const Json document = parse_json<Json>(read_file(path));
  const Json identity = identity_of(device);
  for (const auto& item : identity.items()) {
    if (const Json& saved = document.at(item.key()); saved != item.value()) {
      throw Error(
          fmt::format("it is for {} {}, and this is {}", item.key(), saved.dump(), item.value().dump()));
    }
  }
  Choices choices;
  for (const Json& entry : document.at("kernels").get_ref<const Json::array_t&>()) {
    const ChoiceKey key = {std::stoull(entry.at("fingerprint").get<std::string>(), nullptr, 16),
                           read_whole<std::uint64_t>(entry, "elements_up_to")};
    choices.by_key[key] = {entry.at("name").get<std::string>(), read_schedule(entry, device)};
  }
  return choices;
}

bool is_first_warning(const std::string& path) {
  static std::mutex mutex;
  static auto* const warned =
      new std::set<std::string>;  // Never freed, so static destructors may open devices.
  const std::lock_guard lock(mutex);
  return warned->insert(path).second;
}

}  // namespace

const std::vector<Knob>& all_knobs() {
  static const auto* const knobs =
      new std::vector<Knob>{{"fan_in", &Schedule::fan_in, {16, 64, 256, 1024, 4096}},
                            {"lanes", &Schedule::lanes, {1, 2}},
                            {"walk", &Schedule::walk, {1, 8, 64, 1024}},
                            {"group_size", &Schedule::group_size, {8, 32, 64, 128, 256}},
                            {"unroll", &Schedule::unroll, {1, 2, 4, 8}}};
  return *knobs;
}

std::string describe(const Schedule& schedule) {
  std::string text;
  if (schedule.backend != Backend::kAuto) {
    text += fmt::format(" backend={}", to_string(schedule.backend));
  }
  if (schedule.storage != Storage::kAuto) {
    text += fmt::format(" storage={}", to_string(schedule.storage));
  }
  for (const Knob& knob : all_knobs()) {
    if (schedule.*knob.field != 0) {
      text += fmt::format(" {}={}", knob.name, schedule.*knob.field);
    }
  }
  if (schedule.value) {
    text += fmt::format(" value={}", *schedule.value);
  }
  return text.erase(0, 1);
}

ChoiceKey key_of(const ScheduleQuery& query) {
  return {query.fingerprint, std::bit_ceil(static_cast<std::uint64_t>(query.elements))};
}

std::uint64_t fingerprint_of_tunable(const std::string& name) { return digest_of("tunable " + name); }

std::string tuning_path(const DeviceInfo& device, const Settings& settings) {
  if (settings.cache_dir.empty()) {
    return "";
  }
  return fmt::format("{}/tuning/{:.12}-{}-{}.json", settings.cache_dir,
                     content_key({device.name, device.api}), to_string(settings.backend),
                     to_string(settings.storage));
}

Choices load_choices(const std::string& path, const DeviceInfo& device) {
  try {
    std::error_code missing;
    return std::filesystem::exists(path, missing) ? read_choices(path, device) : Choices{};
  } catch (const std::exception& error) {
    if (is_first_warning(path)) {
      fmt::print(stderr, "runnel: warning: ignoring the tuning file '{}': {}. Tune again, or delete it.\n",
                 path, error.what());
    }
    return {};
  }
}

void save_choices(const std::string& path, const DeviceInfo& device, const Choices& choices) {
  Choices all = choices;
  all.by_key.merge(load_choices(path, device).by_key);
  Json document = identity_of(device);
  document["runnel"] = std::string(version());
  Json& kernels = document["kernels"] = Json::array();
  for (const auto& [key, choice] : all.by_key) {
    Json entry = {{"name", choice.name},
                  {"fingerprint", fmt::format("{:016x}", key.first)},
                  {"elements_up_to", key.second},
                  {"backend", std::string(to_string(choice.schedule.backend))},
                  {"storage", std::string(to_string(choice.schedule.storage))}};
    for (const Knob& knob : all_knobs()) {
      if (choice.schedule.*knob.field != 0) {
        entry[knob.name] = choice.schedule.*knob.field;
      }
    }
    if (choice.schedule.value) {
      entry["value"] = *choice.schedule.value;
    }
    kernels.push_back(std::move(entry));
  }
  std::error_code reported_below;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_below);
  write_file(path, json_text(document, 2) + '\n');
}

}  // namespace runnel
