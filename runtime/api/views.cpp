#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <runnel/overlap.hpp>
#include <runnel/stream.hpp>

#include "runtime/calls/access.hpp"

namespace runnel {
namespace {

using detail::Access;

Axes filled(Axes axes, std::int64_t value) {
  for (int axis = 0; axis < axes.rank(); ++axis) {
    axes[axis] = value;
  }
  return axes;
}

int axis_of(const Shape& shape, std::int64_t axis) {
  if (axis < -shape.rank() || axis >= shape.rank()) {
    throw ShapeError(fmt::format("a stream of shape {} has no axis {}", to_string(shape), axis));
  }
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
}

Shape extents_between(const Index& begin, const Index& end, const Shape& shape) {
  Shape extents = shape;
  bool inside = begin.rank() == shape.rank() && end.rank() == shape.rank();
  for (int axis = 0; inside && axis < shape.rank(); ++axis) {
    inside = 0 <= begin[axis] && begin[axis] <= end[axis] && end[axis] <= shape[axis];
    extents[axis] = inside ? end[axis] - begin[axis] : 0;
  }
  if (!inside) {
    throw ShapeError(fmt::format("the view from {} to {} is out of range for a stream of shape {}",
                                 to_string(begin), to_string(end), to_string(shape)));
  }
  return extents;
}

Arrangement arrangement_of(const AnyStream& stream) {
  return stream.is_box() ? Arrangement(Access::state(stream).contents->shape, stream.origin(), stream.shape())
                         : *Access::arrangement(stream);
}

}  // namespace

template <typename Change>
AnyStream AnyStream::rearranged(const Shape& shape, Change change) const {
  AnyStream result = whole();
  result.shape_ = shape;
  if (result.size() > 0) {
    Arrangement arrangement = arrangement_of(*this);
    change(arrangement);
    result.origin_ = arrangement.origin();
    if (!arrangement.is_box()) {
      result.arrangement_ = std::make_shared<const Arrangement>(std::move(arrangement));
    }
  }
  return result;
}

AnyStream AnyStream::whole() const {
  AnyStream result = *this;
  result.arrangement_.reset();
  result.shape_ = Access::state(*this).contents->shape;
  result.origin_ = filled(result.shape_, 0);
  return result;
}

AnyStream AnyStream::view(const Index& begin, const Index& end) const {
  if (!is_box() || origin_.rank() != shape_.rank()) {
    return view(begin, end, filled(shape_, 1));
  }
  Access::state(*this);
  AnyStream result = *this;
  result.shape_ = extents_between(begin, end, shape_);
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    result.origin_[axis] += begin[axis];
  }
  return result;
}

AnyStream AnyStream::view(const Index& begin, const Index& end, const Axes& steps) const {
  Access::state(*this);
  Shape shape = extents_between(begin, end, shape_);
  if (steps.rank() != shape.rank() || std::ranges::count(steps, 0) > 0) {
    throw ShapeError(
        fmt::format("the steps {} do not fit a stream of shape {}: it takes one per axis, and none is 0",
                    to_string(steps), to_string(shape_)));
  }
  Index first = begin;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    first[axis] = steps[axis] > 0 ? begin[axis] : end[axis] - 1;
    shape[axis] = shape[axis] > 0 ? std::abs((shape[axis] - 1) / steps[axis]) + 1 : 0;
  }
  return rearranged(shape, [&](Arrangement& arrangement) { arrangement.slice(first, shape, steps); });
}

AnyStream AnyStream::transposed() const {
  Axes order = shape_;
  for (int axis = 0; axis < order.rank(); ++axis) {
    order[axis] = -1 - axis;
  }
  return permuted(order);
}

AnyStream AnyStream::permuted(const Axes& order) const {
  Access::state(*this);
  Axes axes = order;
  Shape shape = order;
  std::bitset<kMaxRank> named;
  for (int axis = 0; axis < order.rank(); ++axis) {
    const int old = axis_of(shape_, order[axis]);
    named.set(old);
    axes[axis] = old;
    shape[axis] = shape_[old];
  }
  if (order.rank() != shape_.rank() || static_cast<int>(named.count()) != shape_.rank()) {
    throw ShapeError(fmt::format("the order {} must name each axis of a stream of shape {} once",
                                 to_string(order), to_string(shape_)));
  }
  return rearranged(shape, [&](Arrangement& arrangement) { arrangement.permute(axes); });
}

AnyStream AnyStream::reshaped(const Shape& shape) const {
  Access::state(*this);
  const auto elements = static_cast<std::int64_t>(size());
  Shape fitted = shape;
  const auto open = static_cast<int>(std::ranges::find(shape, -1) - shape.begin());
  if (std::ranges::count(shape, -1) == 1) {
    fitted[open] = 1;
  }
  check_shape(fitted);
  const std::int64_t given = volume(x_first(fitted, 1));
  if (open < shape.rank() ? given == 0 || elements % given != 0 : given != elements) {
    throw ShapeError(fmt::format("a stream of shape {} has {} elements, which do not make the shape {}",
                                 to_string(shape_), elements, to_string(shape)));
  }
  if (open < shape.rank()) {
    fitted[open] = elements / given;
  }
  return rearranged(fitted, [&](Arrangement& arrangement) { arrangement.reshape(fitted); });
}

AnyStream AnyStream::reversed(int axis) const {
  Access::state(*this);
  Axes steps = filled(shape_, 1);
  steps[axis_of(shape_, axis)] = -1;
  return view(filled(shape_, 0), shape_, steps);
}

AnyStream AnyStream::reversed() const { return view(filled(shape_, 0), shape_, filled(shape_, -1)); }

bool overlap(const AnyStream& a, const AnyStream& b) {
  bool common = Access::state(a).contents == Access::state(b).contents;
  const Box first = common ? Access::bounds(a).box : Box{};
  const Box second = common ? Access::bounds(b).box : Box{};
  for (int axis = 0; common && axis < kMaxRank; ++axis) {
    common = std::max(first.origin[axis], second.origin[axis]) <
             std::min(first.origin[axis] + first.extents[axis], second.origin[axis] + second.extents[axis]);
  }
  return common && ((a.is_box() && b.is_box()) || arrangement_of(a).overlaps(arrangement_of(b)));
}

}  // namespace runnel
