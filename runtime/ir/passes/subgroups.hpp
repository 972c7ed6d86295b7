#pragma once

// A subgroup is kSubgroupSize consecutive elements of a work group, on every device. So what is built from
// shuffles and ballots gives the same bits whether a driver runs them or shared memory stands in.

#include <cstdint>

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

inline constexpr std::int32_t kSubgroupSize = 32;

[[nodiscard]] bool uses_subgroups(const Kernel& kernel);

/// The kInt place of this element in its subgroup.
[[nodiscard]] Value subgroup_lane(Builder& builder);
/// The `value`, of any type, of the element whose lane is the kInt `lane` modulo kSubgroupSize.
[[nodiscard]] Value shuffle(Builder& builder, Value value, Value lane);

/// The same kernel for a backend whose own subgroups have `width` consecutive elements: a power of two, or 0
/// if it has none. Below kSubgroupSize, the shuffles and ballots that remain are over that width, and shared
/// memory does the rest:
///
///   b = shuffle a, lane   becomes   scratch[local_id] = a; barrier
///                                   b = scratch[first of the subgroup + lane]; barrier
[[nodiscard]] Kernel with_subgroups_of(const Kernel& kernel, std::int32_t width);

}  // namespace runnel::ir
