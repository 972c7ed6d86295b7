#pragma once

#include "backends/gl/stage_runner.hpp"

namespace runnel::gl {

/// Runs a pass as draws of one triangle into a framebuffer, one fragment per texel.
[[nodiscard]] const StageRunner& fragment_runner();

}  // namespace runnel::gl
