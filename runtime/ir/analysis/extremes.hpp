#pragma once

#include <cstdint>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Whether a scatter array gets atomic minima or maxima of numbers of this type.
[[nodiscard]] bool takes_atomic_extremes(const Kernel& kernel, std::int32_t slot, Type type);

}  // namespace runnel::ir
