#pragma once

#include <memory>
#include <runnel/device.hpp>
#include <string>

#include "runtime/launch/observer.hpp"

namespace runnel {

/// Gives a new device its saved tuning, and the observers that RUNNEL_TRACE and RUNNEL_PROFILE ask
/// for. Throws ArgumentError if either has a value that cannot be used.
void attach_instruments(const Device& device);

/// Adds a track to a file in the Trace Event format, which is whole after every event.
[[nodiscard]] std::shared_ptr<Observer> make_tracer(const std::string& path, const std::string& track);

/// Adds to the one table that the process prints on standard error when it exits.
[[nodiscard]] std::shared_ptr<Observer> make_profiler(const DeviceInfo& device);

}  // namespace runnel
