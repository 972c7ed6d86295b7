// Choosing a device among the backends' candidates.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "runtime/launch/queue/access.hpp"
#include "runtime/measure/instruments.hpp"
#include "runtime/support/text.hpp"

namespace runnel {
namespace {

Candidates best_first(const Settings& settings) {
  Candidates candidates = find_candidates(settings);
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a->device_class() < b->device_class(); });
  return candidates;
}

std::optional<int> as_index(std::string_view text) {
  int index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(index) : std::nullopt;
}

bool contains_in_any_case(std::string_view text, std::string_view part) {
  return lower_case(text).find(lower_case(part)) != std::string::npos;
}

bool can_have_backend(const Candidate& candidate, Backend backend) {
  return backend == Backend::kAuto ||
         (backend == Backend::kCpu) == (candidate.device_class() == DeviceClass::kCpu);
}

Device adopt(std::unique_ptr<Driver> driver, const Settings& settings, int index) {
  Device device =
      detail::Access::device(std::make_shared<detail::DeviceState>(std::move(driver), settings, index));
  attach_instruments(device);
  return device;
}

}  // namespace

Device make_device(std::unique_ptr<Driver> driver, const Settings& settings) {
  return adopt(std::move(driver), settings, 0);
}

Device Device::open(const DeviceOptions& options) { return open_if({}, options); }

Device Device::open_if(const std::function<bool(const DeviceInfo&)>& accepts, const DeviceOptions& options) {
  const Settings settings = resolve_settings(options);
  const Candidates candidates = best_first(settings);
  const std::optional<int> wanted_index = as_index(settings.device);
  std::string reasons;
  for (int index = 0; index < static_cast<int>(candidates.size()); ++index) {
    const Candidate& candidate = *candidates[index];
    std::string name = candidate.label();
    std::string reason = wanted_index ? "it has another index" : "it has another name";
    if (!can_have_backend(candidate, settings.backend)) {
      reason = fmt::format("it has no {} backend", to_string(settings.backend));
    } else if (!wanted_index || *wanted_index == index) {
      std::unique_ptr<Driver> driver;
      try {
        driver = candidate.open(settings);
        name = driver->info().name;
      } catch (const DeviceError& error) {
        reason = error.what();
      }
      if (driver && (wanted_index || contains_in_any_case(name, settings.device) ||
                     contains_in_any_case(candidate.label(), settings.device))) {
        DeviceInfo info = driver->info();
        info.index = index;
        if (!accepts || accepts(info)) {
          return adopt(std::move(driver), settings, index);
        }
        reason = "the predicate refused it";
      }
    }
    reasons += fmt::format("\n  {}: {}: {}", index, name, reason);
  }
  const std::string which = settings.device.empty() ? "" : fmt::format(" that matches '{}'", settings.device);
  throw DeviceError(fmt::format("no device{} can be opened:{}", which, reasons));
}

std::vector<DeviceInfo> Device::list(const DeviceOptions& options) {
  const Settings settings = resolve_settings(options);
  std::vector<DeviceInfo> devices;
  for (const std::unique_ptr<Candidate>& candidate : best_first(settings)) {
    DeviceInfo info;
    try {
      info = candidate->open(settings)->info();
    } catch (const DeviceError& error) {
      info.name = candidate->label();
      info.unavailable = error.what();
    }
    info.index = static_cast<int>(devices.size());
    devices.push_back(std::move(info));
  }
  return devices;
}

}  // namespace runnel
