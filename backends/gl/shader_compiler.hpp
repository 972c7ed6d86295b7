#pragma once

// Compiles GLSL without a context or a driver.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::gl {

enum class Stage : std::uint8_t { kVertex, kFragment, kCompute };

/// SPIR-V for OpenGL. It keeps no names, so the source gives every location and binding itself.
/// Throws DeviceError with shaderc's messages.
[[nodiscard]] std::vector<std::uint32_t> compile_spirv(Stage stage, std::string_view source);

/// What the reference compiler finds wrong with a shader of any version, or "" if it is valid.
[[nodiscard]] std::string glsl_errors(Stage stage, std::string_view source);

}  // namespace runnel::gl
