#pragma once

#include "backends/gl/context/egl.hpp"
#include "backends/gl/run/stage_runner.hpp"

namespace runnel::gl {

/// Adds each EGL device under OpenGL and under OpenGL ES, and each GPU that cannot be used.
/// The list does not depend on any setting, so a device keeps its index.
void add_candidates(Candidates& candidates, StageRunners stages, const char* egl_library = kEglLibrary);

}  // namespace runnel::gl
