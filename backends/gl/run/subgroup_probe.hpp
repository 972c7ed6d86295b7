#pragma once

#include "backends/gl/context/state.hpp"

namespace runnel::gl {

/// Whether the driver fills subgroups of Features::subgroup_width with consecutive invocations, which
/// GL_KHR_shader_subgroup does not promise. Changes bindings.
[[nodiscard]] bool probe_subgroups(State& state);

}  // namespace runnel::gl
