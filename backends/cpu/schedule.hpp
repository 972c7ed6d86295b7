#pragma once

// The choices that change only how fast a pass runs.

#include <cstdint>

#include "runtime/ir/analysis/divergence.hpp"

namespace runnel::cpu {

/// A pass that writes at least this many bytes to its outputs stores them past the cache.
inline constexpr std::int64_t kStreamingBytes = std::int64_t{8} << 20;

/// The operations, summed over elements, that are worth handing to another thread.
inline constexpr std::int64_t kTaskCost = 200'000;

/// How many vectors advance together.
[[nodiscard]] int vectors_per_step(const ir::Kernel& kernel, const ir::Divergence& divergence);

/// Whether to test that some lane is active before the masked code between two markers.
/// Always true around a loop or a barrier, which must not run for no element.
[[nodiscard]] bool is_worth_skipping(const ir::Kernel& kernel, ir::Value begin, ir::Value end);

/// A guess at the operations for one element, with loops included.
[[nodiscard]] std::int64_t element_cost(const ir::Kernel& kernel);

}  // namespace runnel::cpu
