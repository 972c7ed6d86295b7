#pragma once

// The CPU backend's own form of the commonest scan: sums of 32-bit numbers that lie side by side.

#include <runnel/stream.hpp>

namespace runnel::algorithms {

[[nodiscard]] bool has_native_running_sum(const AnyStream& in, const AnyStream& out, int axis);

/// Exclusive if there is an initial value.
void native_running_sum(const AnyStream& in, const AnyStream& out, int axis, const void* initial);

}  // namespace runnel::algorithms
