#pragma once

#include "backends/gl/context/state.hpp"

namespace runnel::gl {

/// Whether the driver's `fma` rounds once, which GLSL does not promise. It needs `precise`.
[[nodiscard]] bool probe_fused_multiply_add(State& state);

}  // namespace runnel::gl
