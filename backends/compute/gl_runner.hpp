#pragma once

#include "backends/gl/run/stage_runner.hpp"

namespace runnel::compute {

[[nodiscard]] gl::StageRunner gl_runner();

}  // namespace runnel::compute
