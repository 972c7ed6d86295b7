#pragma once

#include <functional>
#include <span>

#include "backends/shader/stage.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel {

/// Adds a backend's devices. One that finds none adds a candidate whose `open` says why.
using FindDevices = void (*)(Candidates& candidates);

[[nodiscard]] std::vector<FindDevices> registered_backends();

/// All their devices, in the order in which `auto` tries them.
[[nodiscard]] Candidates find_candidates(std::span<const FindDevices> backends);

/// `Device::open_if`, among these backends.
[[nodiscard]] Device open_device(std::span<const FindDevices> backends, const DeviceOptions& options,
                                 const std::function<bool(const DeviceInfo&)>& accepts = {});

/// Of the fragment or the compute backend.
[[nodiscard]] const shader::StageTraits& stage_traits(Backend backend);

}  // namespace runnel
