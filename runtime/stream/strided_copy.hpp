#pragma once

#include <cstddef>
#include <cstdint>

namespace runnel {

/// The bytes from one item to the next, along a row and down a column. Any may be negative.
struct Pitch {
  std::int64_t x = 0;
  std::int64_t y = 0;
};

/// Copies `columns` x `rows` items between arrays that do not overlap, and touches no other byte.
void copy_strided(std::byte* to, Pitch to_pitch, const std::byte* from, Pitch from_pitch,
                  std::size_t item_bytes, std::int64_t columns, std::int64_t rows);

}  // namespace runnel
