#pragma once

#include <string>

#include "backends/gl/capabilities.hpp"
#include "backends/gl/codegen/shader_kernel.hpp"

namespace runnel::gl {

/// A whole shader. It holds none of the user's names, so they cannot clash with GLSL's.
[[nodiscard]] std::string write_glsl(const ShaderKernel& shader, const Capabilities& caps);

}  // namespace runnel::gl
