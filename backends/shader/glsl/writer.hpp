#pragma once

#include <string>

#include "backends/shader/lower/shader_kernel.hpp"
#include "backends/shader/stage.hpp"

namespace runnel::shader {

/// The passes of the loop with which a shader zeroes an array; 0 if it needs none. llvmpipe takes seconds
/// over an initialiser of a few hundred zeros.
[[nodiscard]] std::int32_t zeroing_passes(const ir::Array& array);

/// A whole shader. It holds none of the user's names, so they cannot clash with GLSL's.
[[nodiscard]] std::string write_glsl(const ShaderKernel& shader, const Target& target,
                                     const StageTraits& stage);

}  // namespace runnel::shader
