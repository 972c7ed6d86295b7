#include "tools/runnel/bench/setups.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/backend/settings.hpp"
#include "runtime/measure/instruments.hpp"
#include "runtime/support/environment.hpp"
#include "tools/runnel/arguments/values.hpp"

namespace runnel::tool {
namespace {

template <typename Option>
bool is_chosen(Option option, const std::vector<std::string>& names) {
  return names.empty() || std::any_of(names.begin(), names.end(), [&](const std::string& name) {
           return parse_option<Option>(name) == option || parse_option<Option>(name) == Option::kAuto;
         });
}

std::size_t note_device(Report& report, const DeviceInfo& info) {
  for (std::size_t i = 0; i < report.devices.size(); ++i) {
    if (report.devices[i].name == info.name && report.devices[i].api == info.api) {
      return i;
    }
  }
  report.devices.push_back({info.name, info.driver, info.api, info.software});
  return report.devices.size() - 1;
}

/// The option's values, or else the variable's. That may have been set long ago, so a note points it out.
template <typename Option>
std::vector<std::string> chosen_names(const std::vector<std::string>& given, std::string_view option,
                                      const char* variable) {
  const std::string value = environment(variable);
  if (!given.empty() || value.empty()) {
    return given;
  }
  if (parse_option<Option>(value) != Option::kAuto) {
    print_note(
        fmt::format("{} narrows the comparison to {}; {} auto takes them all", variable, value, option));
  }
  return {value};
}

}  // namespace

void note_unsupported(Report& report, const std::string& what, const std::string& reason) {
  for (Unsupported& each : report.unsupported) {
    if (each.reason == reason) {
      each.what += ", " + what;
      return;
    }
  }
  report.unsupported.push_back({what, reason});
}

std::vector<Setup> open_setups(const BenchRequest& request, Report& report) {
  if (resolve_settings({}).check) {
    print_note("RUNNEL_CHECK is on, so these are the times of checked kernels");
  }
  const auto backends = chosen_names<Backend>(request.backends, "--backend", "RUNNEL_BACKEND");
  const auto storages = chosen_names<Storage>(request.storages, "--storage", "RUNNEL_STORAGE");
  std::vector<Setup> setups;
  const auto open = [&](DeviceOptions options, const std::string& storage) {
    options.cache_dir = "";  // So that neither saved tuning nor a saved program counts.
    const std::string backend(to_string(*options.backend));
    try {
      const Device device = Device::open(options);
      setups.push_back({options, {backend, storage, note_device(report, device.info())}, device.info()});
    } catch (const DeviceError& error) {
      note_unsupported(report, backend + ' ' + storage, error.what());
    }
  };
  for (const Backend backend : {Backend::kFragment, Backend::kCompute}) {
    for (const Storage storage : {Storage::k2d, Storage::kRect, Storage::kBuffer}) {
      if (is_chosen(backend, backends) && is_chosen(storage, storages)) {
        open({.backend = backend, .storage = storage}, std::string(to_string(storage)));
      }
    }
  }
  if (is_chosen(Backend::kCpu, backends)) {
    open({.backend = Backend::kCpu, .device = "", .storage = Storage::kAuto}, "host");
  }
  for (const DeviceInfo& info : Device::list()) {
    if (!info.unavailable.empty()) {
      note_unsupported(report, info.name, info.unavailable);
    }
  }
  return setups;
}

void measure_copy_bandwidth(const std::vector<Setup>& setups, Report& report) {
  for (const Setup& setup : setups) {
    try {
      double& bandwidth = report.devices[setup.blank.device].copy_bandwidth;
      bandwidth = std::max(bandwidth, copy_bandwidth_of(Device::open(setup.options)));
    } catch (const Error& error) {
      note_unsupported(report, fmt::format("a copy on {} {}", setup.blank.backend, setup.blank.storage),
                       error.what());
    }
  }
}

}  // namespace runnel::tool
