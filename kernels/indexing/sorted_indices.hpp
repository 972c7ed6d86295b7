#pragma once

// How scatter and bincount do without atomics: they sort the indices, and search them.

#include <cstdint>
#include <runnel/stream.hpp>

namespace runnel::algorithms {

struct SortedIndices {
  Stream<std::uint32_t> keys;  ///< Ascending. An index out of range has become the count of targets.
  Stream<std::uint32_t> ends;  ///< For each target, how many keys are not above its index.
};

/// `indices` has rank 1. If there is a `payload`, that is sorted with them, in place and stably.
[[nodiscard]] SortedIndices sort_indices(const AnyStream& indices, std::int64_t targets,
                                         const AnyStream& payload = {});

}  // namespace runnel::algorithms
