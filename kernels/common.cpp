#include "kernels/common.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/module.hpp>

#include "kernels/library.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel::algorithms {
namespace {

constexpr std::int64_t kTexelBytes = 16;
/// Left for a kernel's second scatter array, and for the check of its loops.
constexpr std::int64_t kSpareStorageBlocks = 2;

Module wide_operators(const ElementType& type) {
  return library_module("wide_operators.br")
      .specialise(Specialisation().constant("kSigned", type.components.back().upper == UpperWord::kOfInt64));
}

}  // namespace

void require_same_device(std::string_view name, const AnyStream& a, const AnyStream& b) {
  if (a.device() != b.device()) {
    throw ArgumentError(fmt::format("{}: its streams belong to different devices", name));
  }
}

void require_same_shape(std::string_view name, const AnyStream& a, const AnyStream& b) {
  require_same_device(name, a, b);
  if (a.shape() != b.shape()) {
    throw ShapeError(fmt::format("{}: the shapes {} and {} must be the same", name, to_string(a.shape()),
                                 to_string(b.shape())));
  }
}

void require_same_type(std::string_view name, const AnyStream& a, const AnyStream& b) {
  require_same_device(name, a, b);
  if (a.type() != b.type()) {
    throw ArgumentError(fmt::format("{}: the element types {} and {} must be the same", name,
                                    to_string(a.type()), to_string(b.type())));
  }
}

void require_numbers(std::string_view name, std::string_view role, const AnyStream& stream) {
  if (stream.type().components.size() != 1 && !is_wide_integer(stream.type())) {
    throw ArgumentError(
        fmt::format("{}: the {} must be single numbers, not {}", name, role, to_string(stream.type())));
  }
}

AnyStream checked_indices(std::string_view name, const AnyStream& indices) {
  const ElementType& type = indices.type();
  if (is_wide_integer(type)) {
    AnyStream narrow = indices.device().stream<std::int32_t>(indices.shape());
    wide_operators(type)["narrow_index"](indices, narrow);
    return narrow;
  }
  if (type.components.size() != 1 || !holds_integers(type.components[0].scalar)) {
    throw ArgumentError(fmt::format("{}: the indices must be integers, not {}", name, to_string(type)));
  }
  return indices;
}

int checked_axis(std::string_view name, const Shape& shape, int axis) {
  if (axis == kAllAxes) {
    return axis;
  }
  if (axis < -shape.rank() || axis >= shape.rank()) {
    throw ShapeError(fmt::format("{}: a stream of shape {} has no axis {}", name, to_string(shape), axis));
  }
  return axis < 0 ? axis + shape.rank() : axis;
}

std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    std::int64_t& extent = result[result.rank() - shorter.rank() + axis];
    if (extent != shorter[axis] && extent != 1 && shorter[axis] != 1) {
      return std::nullopt;
    }
    extent = extent == 1 ? shorter[axis] : extent;
  }
  return result;
}

Shape with_axes(const Shape& shape, int begin, int end, const Shape& inserted) {
  std::vector<std::int64_t> extents(shape.begin(), shape.begin() + begin);
  extents.insert(extents.end(), inserted.begin(), inserted.end());
  extents.insert(extents.end(), shape.begin() + end, shape.end());
  return extents.empty() ? Shape() : Shape(extents);
}

AnyStream with_last_axis(const AnyStream& stream, int axis) {
  Axes order = stream.shape();
  for (int each = 0; each < order.rank(); ++each) {
    order[each] = each;
  }
  std::swap(order[axis], order[order.rank() - 1]);
  return stream.permuted(order);
}

bool is_wide_integer(const ElementType& type) {
  return type == element_type<std::int64_t>() || type == element_type<std::uint64_t>();
}

ElementType wide_integers(int width, UpperWord kind) {
  ElementType type = ElementType::vector(Scalar::kUint32, 2 * width);
  for (std::size_t upper = 1; upper < type.components.size(); upper += 2) {
    type.components[upper].upper = kind;
  }
  return type;
}

int wide_integers_in(const ElementType& type) {
  const auto width = static_cast<int>(type.components.size() / 2);
  const UpperWord kind = type.components.back().upper;
  return kind != UpperWord::kNone && width <= 4 && type == wide_integers(width, kind) ? width : 0;
}

bool is_vector(const ElementType& type) {
  const auto width = static_cast<int>(type.components.size());
  return width <= 4 && type == ElementType::vector(type.components.at(0).scalar, width);
}

ElementType computed_type(const ElementType& type) {
  std::vector<Component> components;
  bool same = true;
  for (const Component& stored : type.components) {
    const bool stays = holds_integers(stored.scalar) || stored.scalar == Scalar::kDouble;
    components.push_back({stays ? stored.scalar : Scalar::kFloat});
    same = same && components.back().scalar == stored.scalar;
  }
  return same ? type : aligned_layout(std::move(components));
}

Kernel builtin_kernel(std::string_view name, std::string_view kernel, const ElementType& type) {
  if (is_wide_integer(type)) {
    return wide_operators(type)[kernel];
  }
  if (!is_vector(type)) {
    throw ArgumentError(fmt::format("{}: the built-in '{}' takes numbers and vectors; pass a kernel for {}",
                                    name, kernel, to_string(type)));
  }
  return library_module("operators.br").specialise(Specialisation().type("T", computed_type(type)))[kernel];
}

Kernel operator_kernel(std::string_view name, const Operator& op, const ElementType& type) {
  if (const std::optional<Kernel>& kernel = op.kernel()) {
    require_associative(as_reduction(*kernel, type));
    return *kernel;
  }
  const std::string_view builtin =
      op.builtin() == Operator::kSum ? "sum" : (op.builtin() == Operator::kMin ? "minimum" : "maximum");
  if (const int width = wide_integers_in(type); width > 1) {
    return library_module("wide_vectors.br")
        .specialise(Specialisation()
                        .constant("kWidth", width)
                        .kernel("each", wide_operators(type)[builtin]))["all_numbers"];
  }
  return builtin_kernel(name, builtin, type);
}

Kernel as_reduction(const Kernel& combine, const ElementType& type) {
  return library_module("reduce/reduce.br")
      .specialise(Specialisation().type("T", computed_type(type)).kernel("combine", combine))["combine"];
}

bool is_flat(const AnyStream& stream) { return stream.shape().rank() == 1 && stream.is_box(); }

AnyStream flat(const AnyStream& stream) {
  return is_flat(stream) ? stream : reshape(stream, {stream.size()});
}

void update_flat(const AnyStream& stream, const std::function<void(const AnyStream&)>& update) {
  const AnyStream row = flat(stream);
  update(row);
  if (!is_flat(stream)) {
    reshape_into(row, stream);
  }
}

Index corner_of(const Shape& shape) {
  Index corner = shape;
  for (int axis = 0; axis < corner.rank(); ++axis) {
    corner[axis] = 0;
  }
  return corner;
}

Kernel over(const Kernel& kernel, const Shape& shape) { return kernel.over(corner_of(shape), shape); }

Kernel overwriting(const Kernel& kernel, const Shape& shape) {
  return over(kernel, shape).with({.overwrites = true});
}

GroupLimits group_limits(const Device& device) {
  const Capabilities backend = capabilities(device);
  return {backend.group_size, backend.shared_bytes};
}

int scheduled_power_of_two(const Device& device, const Tunable& tunable, std::int64_t elements, int least,
                           int most) {
  const int wanted = std::clamp(scheduled(device, tunable, elements), least, most);
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(wanted)));
}

bool can_scatter(const Device& device, const ElementType& type, std::int64_t elements) {
  return !capabilities(device).prefers_gathers && has_atomics(device, type, elements);
}

bool has_atomics(const Device& device, const ElementType& type, std::int64_t elements) {
  const Capabilities backend = capabilities(device);
  // At worst each element has a texel of its own, and the texels do not fill their buffers.
  const std::int64_t per_block = backend.binding_bytes / kTexelBytes;
  const std::int64_t blocks = elements <= per_block ? 1 : blocks_for(elements, per_block) + 1;
  return backend.scatter &&
         blocks * blocks_for(type.size, kTexelBytes) + kSpareStorageBlocks <= backend.scatter_bindings;
}

std::int64_t quick_scatter_length(const Device& device, const ElementType& type) {
  // Each 16 bytes of an element have blocks of their own.
  const std::int64_t slot_bytes = std::min<std::int64_t>(std::bit_ceil(type.size), kTexelBytes);
  return std::clamp<std::int64_t>(capabilities(device).quick_scatter_bytes / slot_bytes, kTexelBytes,
                                  INT32_MAX);
}

bool scatters_quickly(const AnyStream& target, std::int64_t view_length) {
  const std::vector<Component>& components = target.type().components;
  const bool whole_words = std::all_of(components.begin(), components.end(),
                                       [](const Component& each) { return size_of(each.scalar) >= 4; });
  return (whole_words || capabilities(target.device()).narrow_stores) &&
         can_scatter(target.device(), target.type(), std::min(length_of(target.whole()), view_length));
}

}  // namespace runnel::algorithms
