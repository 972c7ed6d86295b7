#pragma once

#include <memory>
#include <runnel/device.hpp>
#include <runnel/measure.hpp>
#include <string>

#include "runtime/backend/driver.hpp"

namespace runnel {

/// A device over a driver, with its saved tuning and the observers that RUNNEL_TRACE, RUNNEL_PROFILE and
/// RUNNEL_WATCH ask for. Throws ArgumentError if one has a value that cannot be used.
[[nodiscard]] Device make_device(std::unique_ptr<Driver> driver, const Settings& settings, int index = 0);

/// Adds a track to a file in the Trace Event format, which is whole after every event.
[[nodiscard]] std::shared_ptr<Observer> make_tracer(const std::string& path, const std::string& track);

/// Adds to the one table that the process prints on standard error when it exits.
[[nodiscard]] std::shared_ptr<Observer> make_profiler(const Device& device);

/// Sets the median, the best and the spread from the samples, of which there is at least one.
void summarise(Timing& timing);

/// The bytes that a plain copy of 64 MiB reads and writes per second, or 0 if the device has no room for
/// that.
[[nodiscard]] double copy_bandwidth_of(const Device& device);

}  // namespace runnel
