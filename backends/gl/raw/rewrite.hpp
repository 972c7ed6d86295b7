#pragma once

// Fits a raw shader to a device: its version of GLSL, Runnel's bindings, and the check for the loop cap.

#include <string>
#include <string_view>

#include "backends/gl/context/capabilities.hpp"
#include "backends/gl/raw/interface.hpp"
#include "backends/shader/variant.hpp"

namespace runnel::gl {

/// A uvec2: the number 2, and whether this draw only probes. In SPIR-V it follows the shader's own uniforms,
/// and the flag of LoopGuard::kFlag follows its storage blocks.
inline constexpr const char* kGuardUniform = "runnel_guard";

struct DeviceText {
  std::string head;
  std::string body;    ///< Starts with the source's own lines, one for one.
  std::string vertex;  ///< Empty if the usual vertex shader serves.
};

[[nodiscard]] DeviceText write_for_device(const RawSource& source, const RawInterface& interface,
                                          const Capabilities& caps, Shaders form, shader::LoopGuard guard);

/// A name such as "lights[1].sample" as that text spells it.
[[nodiscard]] std::string device_name(const RawInterface& interface, std::string_view name);

}  // namespace runnel::gl
