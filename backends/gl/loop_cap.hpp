#pragma once

#include <optional>

#include "backends/gl/state.hpp"

namespace runnel::gl {

/// Runs one long loop in one invocation, and returns how many passes it made if the driver cut it short.
[[nodiscard]] std::optional<int> probe_loop_cap(State& state);

}  // namespace runnel::gl
