#pragma once

#include <cstdint>
#include <optional>
#include <runnel/options.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel {

/// Something that a device may offer: a backend, a kind of storage, "double", "scatter", "spirv".
struct Feature {
  std::string name;
  std::string missing;  ///< Why it is unavailable; empty if it works.

  friend bool operator==(const Feature&, const Feature&) = default;
};

struct RUNNEL_EXPORT DeviceInfo {
  int index = 0;                  ///< Its place in `Device::list()`, which RUNNEL_DEVICE accepts.
  std::string name;               ///< The renderer, or the processor.
  std::string driver;             ///< The driver's own version string.
  std::string api;                ///< "OpenGL 4.5", "OpenGL ES 3.2" or "native".
  bool software = false;          ///< A GL driver that runs on the processor.
  std::string unavailable;        ///< Why it cannot be opened, and the fix if one is known; else empty.
  std::vector<Backend> backends;  ///< Those that work, the default first.
  std::vector<Storage> storages;
  std::vector<Feature> features;
  std::vector<std::pair<std::string, std::int64_t>> limits;
  std::vector<std::string> formats;  ///< Of the texels that streams are kept in.
  std::vector<std::string> quirks;   ///< Driver behaviour that Runnel works around.

  /// Whether it has a feature of this name that works.
  [[nodiscard]] bool has(std::string_view feature) const;
  /// The limit of this name, if this kind of device has one.
  [[nodiscard]] std::optional<std::int64_t> limit(std::string_view limit_name) const;

  friend bool operator==(const DeviceInfo&, const DeviceInfo&) = default;
};

}  // namespace runnel
