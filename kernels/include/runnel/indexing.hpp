#pragma once

// An index is an integer of any width, and counts the elements of a stream or view in C order.
// An output may overlap an input. A bad argument throws ArgumentError or ShapeError before anything
// is written.

#include <cstdint>
#include <runnel/device.hpp>
#include <runnel/operator.hpp>

namespace runnel {

/// 0, 1, 2, ... in C order.
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> iota(const Device& device, const Shape& shape);

/// Copies elements in C order between streams of one size and any shapes.
RUNNEL_EXPORT void reshape_into(const AnyStream& in, const AnyStream& out);

/// `out[i] = table[indices[i]]`. An index out of range reads the nearest element, as in a kernel.
RUNNEL_EXPORT void gather_into(const AnyStream& table, const AnyStream& indices, const AnyStream& out);

/// `target[indices[i]] = values[i]`, where the last value for an element wins. An index out of range
/// is dropped, as in a kernel.
RUNNEL_EXPORT void scatter(const AnyStream& values, const AnyStream& indices, const AnyStream& target);

/// `target[indices[i]] = op(target[indices[i]], values[i])`. Values that collide are combined in the
/// order of `i`, and grouped in the same way on every run.
RUNNEL_EXPORT void scatter(const AnyStream& values, const AnyStream& indices, const AnyStream& target,
                           const Operator& op);

/// For each query, how many of the sorted elements come before it. Numbers ascend, with NaN last;
/// any other order needs a kernel that says whether its first operand comes before its second.
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> lower_bound(const AnyStream& sorted,
                                                              const AnyStream& queries,
                                                              const std::optional<Kernel>& before = {});

/// The same, counting the elements that tie with the query too.
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> upper_bound(const AnyStream& sorted,
                                                              const AnyStream& queries,
                                                              const std::optional<Kernel>& before = {});

/// A copy in another shape.
template <std::derived_from<AnyStream> S>
[[nodiscard]] S reshape(const S& in, const Shape& shape) {
  S out(in.device().stream(in.type(), shape));
  reshape_into(in, out);
  return out;
}

/// A new stream in the shape of `indices`.
template <std::derived_from<AnyStream> S>
[[nodiscard]] S gather(const S& table, const AnyStream& indices) {
  S out(indices.device().stream(table.type(), indices.shape()));
  gather_into(table, indices, out);
  return out;
}

}  // namespace runnel
