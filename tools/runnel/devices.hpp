#pragma once

#include <nlohmann/json.hpp>
#include <runnel/device_info.hpp>

namespace runnel::tool {

/// As `runnel devices --json` lists it.
[[nodiscard]] nlohmann::ordered_json device_json(const DeviceInfo& info);

}  // namespace runnel::tool
