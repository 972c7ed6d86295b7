#pragma once

// Stable radix sorts. They take streams and views of any rank, whose elements count in C order
// unless an axis is given.
//
// A key is one number of 8 to 64 bits; a `uint2` counts as a uint64 with its lower word in x. Floats
// order as in NumPy: the two zeros tie, and every NaN goes last. Keys keep their own bits.
//
// On a GL device the work is recorded and the call returns; the CPU backend sorts inside the call.
// Wrong types, shapes, axes, devices or options throw ArgumentError before anything is written.

#include <array>
#include <cstdint>
#include <optional>
#include <runnel/kernel.hpp>
#include <runnel/operator.hpp>
#include <span>
#include <vector>

namespace runnel {

struct SortOptions {
  /// Largest first. Equal keys still keep their order, and NaNs still go last.
  bool descending = false;
  /// Only the bits from `begin_bit` up to, but not including, `end_bit` are compared. Fewer bits
  /// take fewer passes. A signed or floating key is first mapped to an unsigned one of the same order.
  int begin_bit = 0;
  std::optional<int> end_bit{};  ///< The key's width if not set.
  int axis = kAllAxes;           ///< Each line along this axis is sorted on its own.
};

/// Sorts in place: {3, 1, 2} becomes {1, 2, 3}.
RUNNEL_EXPORT void sort(const AnyStream& keys, const SortOptions& options = {});

/// Sorts `keys` in place, and moves each of `values` with its key, bit for bit. The values have any
/// type and the keys' shape, and do not overlap them.
RUNNEL_EXPORT void sort_by_key(const AnyStream& keys, const AnyStream& values,
                               const SortOptions& options = {});

/// The same for several streams of values, such as `{masses, speeds}`, no two of which overlap.
RUNNEL_EXPORT void sort_by_key(const AnyStream& keys, const std::vector<AnyStream>& values,
                               const SortOptions& options = {});

/// Where each key of the sorted order is now, in the keys' shape: {30, 10, 20} gives {1, 2, 0}.
/// With an axis, that is its position along the axis, which `gather_along` takes.
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> argsort(const AnyStream& keys,
                                                          const SortOptions& options = {});

/// As `sort_by` below, for arguments put together at run time.
RUNNEL_EXPORT void sort_by_call(const AnyStream& elements, const Kernel& key,
                                std::span<const Argument> arguments, const SortOptions& options = {});

/// Sorts `elements` in place by what a kernel such as
/// `kernel void depth(Particle p<>, float3 eye, out ushort key<>)` computes for each.
/// Its first input stream gets the elements, its one output is the key, and `arguments` go to its
/// other parameters in order.
template <typename... Arguments>
void sort_by(const AnyStream& elements, const Kernel& key, const SortOptions& options = {},
             const Arguments&... arguments) {
  sort_by_call(elements, key, std::array<Argument, sizeof...(Arguments)>{Argument::of(arguments)...},
               options);
}

}  // namespace runnel
