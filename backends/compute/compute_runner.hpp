#pragma once

#include "backends/gl/stage_runner.hpp"

namespace runnel::gl {

/// Runs a pass as dispatches that write storage blocks or images.
[[nodiscard]] const StageRunner& compute_runner();

}  // namespace runnel::gl
