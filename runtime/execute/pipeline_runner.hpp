#pragma once

#include <span>

#include "runtime/execute/runner.hpp"

namespace runnel {

/// Gives a planned pipeline its programs and storage, and runs it. `launches` has one for each stage. If it
/// throws, no stream has changed.
void run_pipeline(Runner& runner, Pipeline& pipeline, std::span<const Launch* const> launches);

}  // namespace runnel
