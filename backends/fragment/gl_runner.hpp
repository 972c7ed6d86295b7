#pragma once

#include "backends/gl/run/stage_runner.hpp"

namespace runnel::fragment {

[[nodiscard]] gl::StageRunner gl_runner();

}  // namespace runnel::fragment
