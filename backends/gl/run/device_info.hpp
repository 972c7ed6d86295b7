#pragma once

#include <runnel/device_info.hpp>

#include "backends/gl/context/capabilities.hpp"

namespace runnel::gl {

/// The capabilities in the user's terms.
[[nodiscard]] DeviceInfo describe(const Capabilities& caps);

/// Throws DeviceError if the settings name a backend, a storage or a form of shader that is missing.
void require_settings(const DeviceInfo& info, const Settings& settings);

}  // namespace runnel::gl
