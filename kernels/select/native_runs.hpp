#pragma once

// The CPU backend's own form of reduce_by_key.

#include <functional>
#include <runnel/select.hpp>

namespace runnel::algorithms {

/// Whether they are 32-bit numbers in host memory, and the keys are integers.
[[nodiscard]] bool has_native_runs(const AnyStream& keys, const AnyStream& values);

using KeysAndTotals = Groups<AnyStream, AnyStream>;

/// Reduces streams of rank 1 by key. `outputs_for` is told the number of runs, and returns two streams of
/// rank 1 and of that length that overlap no input.
void reduce_runs_natively(const AnyStream& keys, const AnyStream& values, Operator::Builtin op,
                          const std::function<KeysAndTotals(std::size_t)>& outputs_for);

}  // namespace runnel::algorithms
