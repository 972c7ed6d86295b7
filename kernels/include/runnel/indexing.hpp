#pragma once

// An index is an integer of any width, and counts the elements of a stream or view in C order, or along an
// axis if one is given. An output may overlap an input. A bad argument throws ArgumentError or ShapeError
// before anything is written.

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

/// NumPy's `take`: each index picks a whole slice of the table. For axis 0 of a matrix, `out[i][j] =
/// table[indices[i]][j]`. `out` has the table's shape, with that of `indices` in place of the axis.
RUNNEL_EXPORT void gather_into(const AnyStream& table, const AnyStream& indices, const AnyStream& out,
                               int axis);

/// The inverses, as NumPy's `target[indices] = values` and `add.at` are for axis 0. The values have the shape
/// that a gather from the target would give.
RUNNEL_EXPORT void scatter(const AnyStream& values, const AnyStream& indices, const AnyStream& target,
                           int axis);
RUNNEL_EXPORT void scatter(const AnyStream& values, const AnyStream& indices, const AnyStream& target,
                           const Operator& op, int axis);

/// NumPy's `take_along_axis`: each index picks one element of its own line, as those of `argsort` do. For
/// axis 1 of a matrix, `out[i][j] = table[i][indices[i][j]]`. The two have one rank, and their other axes
/// broadcast.
RUNNEL_EXPORT void gather_along_into(const AnyStream& table, const AnyStream& indices, const AnyStream& out,
                                     int axis);

/// The inverses, as `put_along_axis` is. The values have the shape that such a gather would give.
RUNNEL_EXPORT void scatter_along(const AnyStream& values, const AnyStream& indices, const AnyStream& target,
                                 int axis);
RUNNEL_EXPORT void scatter_along(const AnyStream& values, const AnyStream& indices, const AnyStream& target,
                                 const Operator& op, int axis);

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

[[nodiscard]] RUNNEL_EXPORT AnyStream gather(const AnyStream& table, const AnyStream& indices, int axis);
[[nodiscard]] RUNNEL_EXPORT AnyStream gather_along(const AnyStream& table, const AnyStream& indices,
                                                   int axis);

template <Element T>
[[nodiscard]] Stream<T> gather(const Stream<T>& table, const AnyStream& indices, int axis) {
  return Stream<T>(gather(AnyStream(table), indices, axis));
}
template <Element T>
[[nodiscard]] Stream<T> gather_along(const Stream<T>& table, const AnyStream& indices, int axis) {
  return Stream<T>(gather_along(AnyStream(table), indices, axis));
}

}  // namespace runnel
