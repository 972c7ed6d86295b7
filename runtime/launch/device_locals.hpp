#pragma once

#include <runnel/device.hpp>

namespace runnel {

/// Destroys what `device_local` made for a device that is closing.
void drop_device_locals(const detail::DeviceState& device);

}  // namespace runnel
