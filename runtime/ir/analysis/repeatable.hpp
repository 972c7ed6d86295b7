#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Whether each element makes the same writes every time: it never learns in which order atomics happen.
[[nodiscard]] bool is_repeatable(const Kernel& kernel);

}  // namespace runnel::ir
