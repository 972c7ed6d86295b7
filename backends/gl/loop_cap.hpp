#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backends/gl/shader_compiler.hpp"
#include "backends/gl/state.hpp"

namespace runnel::gl {

/// Runs one long loop in one invocation, and returns how many passes it made if the driver cut it short.
[[nodiscard]] std::optional<int> probe_loop_cap(State& state);

/// The GLSL of `bool runnel_loops_ended()`, which says whether the driver has let all of the invocation's
/// loops end. `two` is a uniform that holds 2.
[[nodiscard]] std::string loop_sentinel(Stage stage, std::string_view two);

}  // namespace runnel::gl
