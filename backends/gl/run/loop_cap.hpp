#pragma once

#include <functional>
#include <optional>

#include "backends/gl/context/state.hpp"
#include "runtime/ir/ir.hpp"

namespace runnel::gl {

/// Runs one long loop in one invocation, and returns how many passes it made if the driver cut it short.
[[nodiscard]] std::optional<int> probe_loop_cap(State& state);

struct LoopBudget {
  bool may_pass_cap = false;          ///< Then its shaders need a LoopGuard.
  std::int32_t max_walk = INT32_MAX;  ///< All the texels of a walk share one budget of loop passes.
};

/// Asks for the driver's cap only if the kernel's shaders have loops.
[[nodiscard]] LoopBudget budget_loops(const ir::Kernel& kernel,
                                      const std::function<std::optional<int>()>& find_cap);

}  // namespace runnel::gl
