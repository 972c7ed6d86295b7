#pragma once

#include <runnel/device.hpp>

namespace runnel {

/// Lets go of what `device_local` made for a device.
void drop_device_locals(const detail::DeviceState& device);

}  // namespace runnel
