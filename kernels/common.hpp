#pragma once

// What the algorithms share: checks of their arguments, element types, and the choice of a form.
// `name` is the algorithm that an error names.

#include <cstdint>
#include <functional>
#include <optional>
#include <runnel/capabilities.hpp>
#include <runnel/device.hpp>
#include <runnel/operator.hpp>
#include <runnel/tunable.hpp>
#include <string_view>

namespace runnel::algorithms {

void require_same_device(std::string_view name, const AnyStream& a, const AnyStream& b);
/// These two require the same device too.
void require_same_shape(std::string_view name, const AnyStream& a, const AnyStream& b);
void require_same_type(std::string_view name, const AnyStream& a, const AnyStream& b);
/// Each element is one number. `role` is a plural, such as "flags".
void require_numbers(std::string_view name, std::string_view role, const AnyStream& stream);
/// Requires integers. Those of 64 bits give a copy in 32, where what does not fit is still out of range.
[[nodiscard]] AnyStream checked_indices(std::string_view name, const AnyStream& indices);

/// An axis as a caller gives it, counted from 0. kAllAxes stays.
[[nodiscard]] int checked_axis(std::string_view name, const Shape& shape, int axis);

/// The shape that NumPy broadcasts both to, if there is one.
[[nodiscard]] std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b);
/// `shape` with the extents of `inserted` in place of its axes from `begin` up to `end`.
[[nodiscard]] Shape with_axes(const Shape& shape, int begin, int end, const Shape& inserted);
/// A view with `axis` and the last axis exchanged.
[[nodiscard]] AnyStream with_last_axis(const AnyStream& stream, int axis);

[[nodiscard]] bool is_wide_integer(const ElementType& type);
/// A vector of 64-bit integers.
[[nodiscard]] ElementType wide_integers(int width, UpperWord kind);
/// The width of such a vector; 0 for any other type.
[[nodiscard]] int wide_integers_in(const ElementType& type);
/// A number of up to 32 bits or a double, or a vector of them.
[[nodiscard]] bool is_vector(const ElementType& type);
/// What a kernel computes such elements as: half and normalised numbers become float.
[[nodiscard]] ElementType computed_type(const ElementType& type);

/// A kernel of operators.br or wide_operators.br, for elements that are numbers or vectors.
[[nodiscard]] Kernel builtin_kernel(std::string_view name, std::string_view kernel, const ElementType& type);
/// What to bind to `extern kernel T combine(T a, T b)`. Throws CompileError unless it is associative.
[[nodiscard]] Kernel operator_kernel(std::string_view name, const Operator& op, const ElementType& type);
[[nodiscard]] Kernel as_reduction(const Kernel& combine, const ElementType& type);

/// Whether it is a box of rank 1.
[[nodiscard]] bool is_flat(const AnyStream& stream);
/// The stream itself if it is flat, or else a copy that is.
[[nodiscard]] AnyStream flat(const AnyStream& stream);
/// Lets `update` change `flat(stream)`, and gives the stream those changes.
void update_flat(const AnyStream& stream, const std::function<void(const AnyStream&)>& update);

/// The first position in a shape: 0 on every axis.
[[nodiscard]] Index corner_of(const Shape& shape);

/// A kernel whose outputs are scatter arrays, run once for each position in `shape`.
[[nodiscard]] Kernel over(const Kernel& kernel, const Shape& shape);

/// The same, for a launch that stores to every element of those arrays.
[[nodiscard]] Kernel overwriting(const Kernel& kernel, const Shape& shape);

/// What one work group may have on the device.
struct GroupLimits {
  int invocations = 0;
  std::int64_t shared_bytes = 0;

  friend bool operator==(const GroupLimits&, const GroupLimits&) = default;
};
[[nodiscard]] GroupLimits group_limits(const Device& device);

/// The scheduled value, brought down to a power of two within bounds: a tuning file may hold anything.
[[nodiscard]] int scheduled_power_of_two(const Device& device, const Tunable& tunable, std::int64_t elements,
                                         int least, int most);

/// Whether the device's backend scatters, and can bind that many elements for it at once.
[[nodiscard]] bool can_scatter(const Device& device, const ElementType& type, std::int64_t elements);
/// The same, even where gathers are preferred: for work that would otherwise take a sort.
[[nodiscard]] bool has_atomics(const Device& device, const ElementType& type, std::int64_t elements);
/// Whether it can scatter to this stream with plain stores. On GL, narrow numbers take atomics.
/// A pass binds a view of at most `view_length` elements.
[[nodiscard]] bool scatters_quickly(const AnyStream& target, std::int64_t view_length = INT64_MAX);

/// The most elements that are worth scattering to in one pass. On a software driver each store costs as much
/// again for each further storage block that it might go to.
[[nodiscard]] std::int64_t quick_scatter_length(const Device& device, const ElementType& type);

[[nodiscard]] inline std::int64_t length_of(const AnyStream& stream) {
  return static_cast<std::int64_t>(stream.size());
}
[[nodiscard]] inline std::int64_t blocks_for(std::int64_t length, std::int64_t block) {
  return (length + block - 1) / block;
}

}  // namespace runnel::algorithms
