#pragma once

#include "runtime/launch/driver.hpp"

namespace runnel::gl {

/// Adds each EGL device under OpenGL and under OpenGL ES, and each GPU that is out of reach.
/// The list does not depend on any setting, so a device keeps its index.
void add_candidates(Candidates& candidates);

/// The same, through another EGL library than the system's.
void add_candidates(Candidates& candidates, const char* egl_library);

}  // namespace runnel::gl
