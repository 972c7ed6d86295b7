#pragma once

// Moves elements of any type through kernels, bit for bit.

#include <algorithm>
#include <runnel/bits.hpp>

namespace runnel::algorithms {

/// Calls `move(in, out)`, which only rearranges elements. It gets streams of plain words instead if a
/// kernel would convert these, as it does `half`, or if a device may refuse them, as it may `double`.
template <typename Move>
void move_bitwise(const AnyStream& in, const AnyStream& out, Move move) {
  const bool is_plain = std::ranges::all_of(in.type().components, [](const Component& each) {
    return each.scalar == Scalar::kFloat || (each.scalar >= Scalar::kInt8 && each.scalar <= Scalar::kUint32);
  });
  if (is_plain) {
    return move(in, out);
  }
  const ElementType words = bits_type(in.type().size);
  const AnyStream moved = out.device().stream(words, out.shape());
  move(bit_cast(in, words), moved);
  copy_bits(moved, out);
}

}  // namespace runnel::algorithms
