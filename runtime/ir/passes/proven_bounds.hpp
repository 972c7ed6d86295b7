#pragma once

#include <cstdint>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// The `component` of an access to an array whose index is certain to be in range.
inline constexpr std::int32_t kInRange = 1;

/// Drops the guards of a pass kernel that can never act, and marks array accesses with kInRange. In a group
/// of 64:
///
///   tile[clamp(local_id / 8, 0, 7)]   becomes   tile[local_id >> 3]
///
/// A GPU then reaches a whole unrolled run of items from one address.
[[nodiscard]] Kernel with_proven_bounds(Kernel kernel);

}  // namespace runnel::ir
