#pragma once

// The CPU backend's radix sort, on host memory.

#include <cstddef>
#include <cstdint>

#include "kernels/sort/key_order.hpp"

namespace runnel::algorithms {

/// Dense keys of 32 or 64 bits, and a word for each that moves with it, or null.
struct RadixArrays {
  std::byte* keys = nullptr;
  std::byte* payload = nullptr;
};

/// Sorts each run of `length` among the `count` keys stably, and spoils `scratch`, which has the same sizes.
/// Keys narrower than 32 bits come as 32 bits whose upper ones are zero.
void native_radix_sort(const KeyOrder& order, std::size_t count, std::size_t length, RadixArrays arrays,
                       RadixArrays scratch);

}  // namespace runnel::algorithms
