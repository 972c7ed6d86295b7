// Choosing a device among the backends' candidates.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <runnel/error.hpp>
#include <runnel/ranks.hpp>

#include "backends/mpi/driver.hpp"
#include "backends/registry/registry.hpp"
#include "runtime/measure/instruments.hpp"
#include "runtime/support/process_times.hpp"
#include "runtime/support/text.hpp"

namespace runnel {
namespace {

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

/// With its index.
std::pair<std::unique_ptr<Driver>, int> open_best(const Candidates& candidates, const Settings& settings,
                                                  const std::function<bool(const DeviceInfo&)>& accepts) {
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
          return {std::move(driver), index};
        }
        reason = "the predicate refused it";
      }
    }
    reasons += fmt::format("\n  {}: {}: {}", index, name, reason);
  }
  const std::string which = settings.device.empty() ? "" : fmt::format(" that matches '{}'", settings.device);
  throw DeviceError(fmt::format("no device{} can be opened:{}", which, reasons));
}

Device open_spread(const std::shared_ptr<ranks::Job>& job, const DeviceOptions& options,
                   const std::function<bool(const DeviceInfo&)>& accepts) {
  const TimeAdder time(ProcessTimes::opening);
  Settings settings = resolve_settings(options);
  int index = 0;
  const auto open_own = [&, own = settings](int rank_on_machine) mutable {
    const Candidates candidates = find_candidates(registered_backends());
    const auto gpus = std::ranges::count(candidates, DeviceClass::kGpu, &Candidate::device_class);
    if (own.device.empty() && gpus > 1 && own.backend != Backend::kCpu) {
      own.device = std::to_string(rank_on_machine % gpus);
    }
    auto opened = open_best(candidates, own, accepts);
    index = opened.second;
    return std::move(opened.first);
  };
  const std::lock_guard lock(job->mutex);
  auto driver = std::make_unique<ranks::SpreadDriver>(job, settings, open_own);
  settings.storage = Storage::kAuto;  // That is for the ranks' own devices.
  return make_device(std::move(driver), settings, index);
}

/// Null unless `spread_all_devices` has set it. Never freed, since it ends with its transport.
std::shared_ptr<ranks::Job>& job_of_program() {
  static auto* const job = new std::shared_ptr<ranks::Job>;
  return *job;
}

}  // namespace

Candidates find_candidates(std::span<const FindDevices> backends) {
  Candidates candidates;
  for (const FindDevices find : backends) {
    find(candidates);
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::device_class);
  return candidates;
}

Device Device::open(const DeviceOptions& options) { return open_if({}, options); }

Device Device::open_if(const std::function<bool(const DeviceInfo&)>& accepts, const DeviceOptions& options) {
  if (job_of_program()) {
    return open_spread(job_of_program(), options, accepts);
  }
  return open_device(registered_backends(), options, accepts);
}

Device open_device(std::span<const FindDevices> backends, const DeviceOptions& options,
                   const std::function<bool(const DeviceInfo&)>& accepts) {
  const TimeAdder time(ProcessTimes::opening);
  const Settings settings = resolve_settings(options);
  auto [driver, index] = open_best(find_candidates(backends), settings, accepts);
  return make_device(std::move(driver), settings, index);
}

Device open_over(std::unique_ptr<Ranks> ranks, const DeviceOptions& options) {
  return open_spread(std::make_shared<ranks::Job>(std::move(ranks)), options, {});
}

void spread_all_devices(std::unique_ptr<Ranks> ranks) {
  job_of_program() = std::make_shared<ranks::Job>(std::move(ranks));
}

std::vector<DeviceInfo> Device::list(const DeviceOptions& options) {
  const Settings settings = resolve_settings(options);
  std::vector<DeviceInfo> devices;
  for (const std::unique_ptr<Candidate>& candidate : find_candidates(registered_backends())) {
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
