#pragma once

// The types in which the algorithms add, and conversions to them.

#include <runnel/device.hpp>
#include <string_view>

namespace runnel::algorithms {

/// The bytes of each number of an integer or a vector of integers; 0 for any other type.
[[nodiscard]] int integer_bytes(const ElementType& type);
[[nodiscard]] inline bool has_narrow_integers(const ElementType& type) {
  return integer_bytes(type) == 1 || integer_bytes(type) == 2;
}

/// As many 64-bit integers as the type has integers, signed if those are.
[[nodiscard]] ElementType in_64_bits(const ElementType& type);

/// The values, or a converted copy, as numbers that a kernel computes as it does those of `target`.
/// Throws ArgumentError if the two have different widths, or if fractions would be cut off.
[[nodiscard]] AnyStream computed_like(std::string_view name, const AnyStream& values,
                                      const ElementType& target);

}  // namespace runnel::algorithms
