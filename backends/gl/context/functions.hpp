#pragma once

#include "backends/gl/context/glad_names.h"
// The names above must come first.
#include <glad/gl.h>

namespace runnel::gl {

/// One context's entry points, without their prefix: `gl.Uniform4uiv(...)`.
/// A pointer that is set proves nothing; Capabilities says what may be called.
using Functions = GladGLContext;

}  // namespace runnel::gl
