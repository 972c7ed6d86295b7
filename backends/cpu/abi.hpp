#pragma once

// What the library and generated code agree on.

#include <array>
#include <cstddef>
#include <cstdint>
#include <runnel/shape.hpp>

namespace runnel::cpu {

/// Bytes past the end of a slab or of scratch memory that a vector load may cover.
inline constexpr int kReadPadding = 1088;

inline constexpr std::int64_t kCacheLine = 64;

/// The elements that a stream parameter sees, x first. Threads move their own copies, so no two share a
/// cache line.
struct alignas(kCacheLine) View {
  std::byte* data = nullptr;                   ///< Where element 0 is, or would be.
  std::array<std::int32_t, kMaxRank> first{};  ///< Only those from `first` to `last` exist.
  std::array<std::int32_t, kMaxRank> last{};
  std::array<std::int64_t, kMaxRank> stride{};  ///< In bytes.
  std::uintptr_t runs_end = UINTPTR_MAX;        ///< A vector load must start below this address.
};

/// The address of an element of a view, counted in C order from element 0.
[[nodiscard]] inline std::byte* element_number(const View& view, std::int64_t number) {
  std::byte* address = view.data;
  for (int axis = 0; number > 0; ++axis) {
    const std::int64_t extent = view.last[axis] + 1;
    const std::int64_t beyond = number < extent ? 0 : number / extent;
    address += (number - beyond * extent) * view.stride[axis];
    number = beyond;
  }
  return address;
}

/// Whether the first `axes` of a view lie in memory without a gap.
[[nodiscard]] inline bool is_dense(const View& view, int axes) {
  std::int64_t bytes = view.stride[0];
  for (int axis = 0; axis < axes; ++axis) {
    if (view.last[axis] > 0 && view.stride[axis] != bytes) {
      return false;
    }
    bytes *= view.last[axis] + 1;
  }
  return true;
}

/// What one call computes: the same stretch of several rows.
///
/// For a level of a reduction it is the nodes up to `end`. Those up to `begin` all exist, and a later one
/// does if its number, masked by `y`, is below `width`. So one call can take many short trees, a power of two
/// apart.
struct Span {
  std::int32_t begin = 0;
  std::int32_t end = 0;
  std::int32_t y = 0;
  std::int32_t end_y = 1;
  std::int32_t z = 0;
  std::int32_t w = 0;
  std::int32_t width = 0;  ///< Of a whole row.
};

/// It takes one view for each parameter, the constants of a Pass, and memory for one thread that starts on a
/// cache line.
using Entry = void(const View* views, const std::uint64_t* constants, std::byte* workspace, const Span* span);

}  // namespace runnel::cpu
