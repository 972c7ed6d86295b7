#pragma once

// Compiles GLSL without a context or a driver.

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "backends/shader/variant.hpp"

namespace shaderc {
class Compiler;
}  // namespace shaderc

namespace runnel::shader {

/// What this process has done with shaders so far, on all its devices.
struct ShaderCounts {
  std::atomic<int> driver_compiles = 0;  ///< Of GLSL text, one for each stage.
  std::atomic<int> shaderc_runs = 0;
  std::atomic<int> binaries_loaded = 0;
};

[[nodiscard]] ShaderCounts& shader_counts();

/// shaderc, counting one run of it.
[[nodiscard]] const shaderc::Compiler& use_shaderc();

/// SPIR-V for OpenGL. A driver ignores its names, so the source gives every location and binding itself.
/// It is kept in the cache in `cache_dir`, if that is not empty. Throws DeviceError with shaderc's messages.
[[nodiscard]] std::vector<std::uint32_t> compile_spirv(Stage stage, std::string_view source,
                                                       const std::string& cache_dir = "");

}  // namespace runnel::shader
