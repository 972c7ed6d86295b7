#pragma once

// The radix sort of a GL device, in kernels.

#include <cstdint>
#include <runnel/stream.hpp>

#include "kernels/sort/key_order.hpp"

namespace runnel::algorithms {

/// Records a stable sort in place of each run of `length` keys. Both streams are whole, of rank 1 and not
/// empty. The keys are `float`, `int`, `uint` or, for 64 bits, `uint2`. The payload is `uint`, or null.
void record_radix_sort(const KeyOrder& order, const AnyStream& keys, const AnyStream& payload,
                       std::int64_t length);

}  // namespace runnel::algorithms
