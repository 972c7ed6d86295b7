#pragma once

#include "backends/shader/stage.hpp"

namespace runnel::fragment {

/// Plans and generates a pass as draws of one triangle into a framebuffer, one fragment per texel.
[[nodiscard]] const shader::StageTraits& traits();

}  // namespace runnel::fragment
