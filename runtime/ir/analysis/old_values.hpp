#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Whether a kernel computes with what an output or a scatter array held before the launch.
/// Merely leaving a component as it was does not count.
[[nodiscard]] bool uses_old_values(const Kernel& kernel, std::int32_t slot);

}  // namespace runnel::ir
