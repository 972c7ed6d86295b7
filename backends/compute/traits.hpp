#pragma once

#include "backends/shader/stage.hpp"

namespace runnel::compute {

/// Plans and generates a pass as dispatches that write storage blocks or images.
[[nodiscard]] const shader::StageTraits& traits();

}  // namespace runnel::compute
