#pragma once

#include <memory>
#include <runnel/device.hpp>
#include <string>

#include "runtime/backend/driver.hpp"

namespace runnel {

/// A device over a driver, with its saved tuning and the observers that RUNNEL_TRACE and RUNNEL_PROFILE ask
/// for. Throws ArgumentError if either has a value that cannot be used.
[[nodiscard]] Device make_device(std::unique_ptr<Driver> driver, const Settings& settings, int index = 0);

/// Adds a track to a file in the Trace Event format, which is whole after every event.
[[nodiscard]] std::shared_ptr<Observer> make_tracer(const std::string& path, const std::string& track);

/// Adds to the one table that the process prints on standard error when it exits.
[[nodiscard]] std::shared_ptr<Observer> make_profiler(const DeviceInfo& device);

}  // namespace runnel
