#pragma once

#include "backends/cpu/machine.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel::cpu {

/// Throws DeviceError if there is no compiler, or if the settings ask for a GL backend.
[[nodiscard]] std::unique_ptr<Driver> open_driver(const Settings& settings,
                                                  const Machine& machine = host_machine());

/// Adds the processor.
void add_candidates(Candidates& candidates);

}  // namespace runnel::cpu
