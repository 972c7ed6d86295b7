#pragma once

#include <functional>

#include "backends/shader/lower/grid_texel.hpp"

namespace runnel::compute {

/// Emits `body` for each texel that an invocation of a dispatch owns.
void frame_compute(shader::ShaderBuilder& b, const std::function<void(const shader::GridTexel&)>& body);

}  // namespace runnel::compute
