#pragma once

// With an axis, a reduction returns at once, and its result is a stream without that axis. For
// kAllAxes, and at rank 1, that has the shape {1}. Without an axis, it waits and returns the value.
// An `_into` form writes to a stream that has the shape of the result, with or without the axis.
// Elements are combined in a pairwise tree, the same one on every run.

#include <concepts>
#include <cstdint>
#include <runnel/operator.hpp>
#include <runnel/stream.hpp>
#include <runnel/totals.hpp>
#include <string_view>

namespace runnel {

/// With kKeepAxis the result keeps the axis, with an extent of 1, so that it broadcasts against the input.
enum class ReducedAxis : std::uint8_t { kDrop, kKeep };
inline constexpr ReducedAxis kKeepAxis = ReducedAxis::kKeep;

/// Combines elements in their own type. Where there are none, kSum gives 0, and any other operator
/// throws ShapeError. kSum of 8- or 16-bit integers throws ArgumentError: use `sum`.
[[nodiscard]] RUNNEL_EXPORT AnyStream reduce(const AnyStream& values, const Operator& op, int axis,
                                             ReducedAxis keep = {});

/// `out` has the values' type.
RUNNEL_EXPORT void reduce_into(const AnyStream& values, const Operator& op, const AnyStream& out,
                               int axis = kAllAxes);
inline void min_into(const AnyStream& values, const AnyStream& out, int axis = kAllAxes) {
  reduce_into(values, Operator::kMin, out, axis);
}
inline void max_into(const AnyStream& values, const AnyStream& out, int axis = kAllAxes) {
  reduce_into(values, Operator::kMax, out, axis);
}

/// See SumOf for its type.
[[nodiscard]] RUNNEL_EXPORT AnyStream sum(const AnyStream& values, int axis, ReducedAxis keep = {});
/// Adds in the type of `out`.
RUNNEL_EXPORT void sum_into(const AnyStream& values, const AnyStream& out, int axis = kAllAxes);

/// The position of the first least or greatest number, or of the first NaN if there is one.
/// Throws ShapeError where there are no elements.
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> argmin(const AnyStream& values, int axis,
                                                         ReducedAxis keep = {});
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> argmax(const AnyStream& values, int axis,
                                                         ReducedAxis keep = {});
/// `out` holds `uint32_t`.
RUNNEL_EXPORT void argmin_into(const AnyStream& values, const AnyStream& out, int axis = kAllAxes);
RUNNEL_EXPORT void argmax_into(const AnyStream& values, const AnyStream& out, int axis = kAllAxes);

namespace detail {

/// Whether `out` keeps the axis. Throws, in the name of `algorithm`, unless it can take the result.
[[nodiscard]] RUNNEL_EXPORT ReducedAxis reduced_axis_in(std::string_view algorithm, const AnyStream& values,
                                                        const AnyStream& out, int axis);

template <typename T>
T only_element(const Stream<T>& stream) {
  T value{};
  stream.download({&value, 1});
  return value;
}

}  // namespace detail

template <Element T>
[[nodiscard]] Stream<T> reduce(const Stream<T>& values, const Operator& op, int axis, ReducedAxis keep = {}) {
  return Stream<T>(reduce(AnyStream(values), op, axis, keep));
}
template <Element T>
[[nodiscard]] Stream<SumOf<T>> sum(const Stream<T>& values, int axis, ReducedAxis keep = {}) {
  return Stream<SumOf<T>>(sum(AnyStream(values), axis, keep));
}
template <Element T>
[[nodiscard]] Stream<T> min(const Stream<T>& values, int axis, ReducedAxis keep = {}) {
  return reduce(values, Operator::kMin, axis, keep);
}
template <Element T>
[[nodiscard]] Stream<T> max(const Stream<T>& values, int axis, ReducedAxis keep = {}) {
  return reduce(values, Operator::kMax, axis, keep);
}

template <Element T>
[[nodiscard]] T reduce(const Stream<T>& values, const Operator& op) {
  return detail::only_element(reduce(values, op, kAllAxes));
}
template <Element T>
[[nodiscard]] SumOf<T> sum(const Stream<T>& values) {
  return detail::only_element(sum(values, kAllAxes));
}
template <Element T>
[[nodiscard]] T min(const Stream<T>& values) {
  return reduce(values, Operator::kMin);
}
template <Element T>
[[nodiscard]] T max(const Stream<T>& values) {
  return reduce(values, Operator::kMax);
}
[[nodiscard]] inline std::uint32_t argmin(const AnyStream& values) {
  return detail::only_element(argmin(values, kAllAxes));
}
[[nodiscard]] inline std::uint32_t argmax(const AnyStream& values) {
  return detail::only_element(argmax(values, kAllAxes));
}

/// The last argument is an axis, never a bound or an initial value.
void reduce(const AnyStream&, const Operator&, std::floating_point auto) = delete;
void sum(const AnyStream&, std::floating_point auto) = delete;
void min(const AnyStream&, std::floating_point auto) = delete;
void max(const AnyStream&, std::floating_point auto) = delete;
void argmin(const AnyStream&, std::floating_point auto) = delete;
void argmax(const AnyStream&, std::floating_point auto) = delete;

}  // namespace runnel
