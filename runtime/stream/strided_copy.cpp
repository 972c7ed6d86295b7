#include "runtime/stream/strided_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

namespace runnel {
namespace {

/// Rows shorter than this cost more in loop overhead than in copying.
constexpr std::int64_t kShortRow = 8;
/// A transposing copy finishes this many columns, whose cache lines stay loaded, before the next.
constexpr std::int64_t kBandColumns = 16;

struct Copy {
  std::byte* to;
  Pitch to_pitch;
  const std::byte* from;
  Pitch from_pitch;
  std::int64_t columns;
  std::int64_t rows;
};

template <std::size_t kBytes>
using Bytes = std::integral_constant<std::size_t, kBytes>;

bool runs_down_columns(Pitch pitch) { return pitch.y != 0 && std::abs(pitch.y) < std::abs(pitch.x); }

/// A `Size` that is known at compile time turns each memcpy into a move or two.
template <typename Size>
void copy_items(const Copy copy, Size item_bytes) {
  const bool transposes = runs_down_columns(copy.to_pitch) != runs_down_columns(copy.from_pitch);
  const std::int64_t band = transposes ? kBandColumns : copy.columns;
  for (std::int64_t left = 0; left < copy.columns; left += band) {
    const std::int64_t right = std::min(left + band, copy.columns);
    for (std::int64_t y = 0; y < copy.rows; ++y) {
      std::byte* to = copy.to + y * copy.to_pitch.y;
      const std::byte* from = copy.from + y * copy.from_pitch.y;
#pragma GCC unroll 4
      for (std::int64_t x = left; x < right; ++x) {
        std::memcpy(to + x * copy.to_pitch.x, from + x * copy.from_pitch.x, item_bytes);
      }
    }
  }
}

template <std::size_t... kSizes>
void copy_sized(const Copy& copy, std::size_t item_bytes) {
  if (!((item_bytes == kSizes && (copy_items(copy, Bytes<kSizes>{}), true)) || ...)) {
    copy_items(copy, item_bytes);
  }
}

}  // namespace

void copy_strided(std::byte* to, Pitch to_pitch, const std::byte* from, Pitch from_pitch,
                  std::size_t item_bytes, std::int64_t columns, std::int64_t rows) {
  Copy copy{to, to_pitch, from, from_pitch, columns, rows};
  const auto item = static_cast<std::int64_t>(item_bytes);
  if (to_pitch.x == item && from_pitch.x == item) {  // A dense row is one item.
    item_bytes *= columns;
    copy.columns = 1;
    if (to_pitch.y == item * columns && from_pitch.y == item * columns) {
      item_bytes *= rows;
      copy.rows = 1;
    }
  }
  if (copy.columns < kShortRow && copy.rows > copy.columns) {
    std::swap(copy.columns, copy.rows);
    std::swap(copy.to_pitch.x, copy.to_pitch.y);
    std::swap(copy.from_pitch.x, copy.from_pitch.y);
  }
  copy_sized<1, 2, 3, 4, 6, 8, 12, 16>(copy, item_bytes);
}

}  // namespace runnel
