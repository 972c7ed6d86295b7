#pragma once

// Keys move with their own bits. They are compared by a code: an unsigned number of the same width
// that rises in the wanted order. `digits.brh` computes the same code in kernels.

#include <cstdint>
#include <runnel/sort.hpp>
#include <string_view>

namespace runnel::algorithms {

struct KeyOrder {
  int width = 0;               ///< Of a key, in bits.
  std::uint64_t sign = 0;      ///< The sign bit; 0 for unsigned keys.
  std::uint64_t infinity = 0;  ///< Its bits; 0 for integer keys.
  std::uint64_t flip = 0;      ///< All ones for a descending order.
  int begin_bit = 0;           ///< Only these bits of the code count.
  int end_bit = 0;
};

/// Throws ArgumentError, in the name of `algorithm`, unless keys can have this type and these options.
[[nodiscard]] KeyOrder key_order(std::string_view algorithm, const ElementType& type,
                                 const SortOptions& options);

}  // namespace runnel::algorithms
