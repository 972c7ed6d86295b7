#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>
#include <runnel/shape.hpp>

#include "runtime/stream/box.hpp"

namespace runnel {

Axes::Axes(std::span<const std::int64_t> values) : rank_(static_cast<int>(values.size())) {
  if (values.size() > kMaxRank) {
    throw ShapeError(fmt::format("a stream has at most {} axes, but {} were given", kMaxRank, values.size()));
  }
  std::copy(values.begin(), values.end(), values_.begin());
}

void Axes::refuse(int axis) const {
  throw ShapeError(fmt::format("{} has no axis {}", to_string(*this), axis));
}

std::string to_string(const Axes& axes) {
  std::string text;
  for (const std::int64_t value : axes) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", value);
  }
  return "{" + text + "}";
}

void check_shape(const Shape& shape) {
  if (shape.rank() == 0 || *std::min_element(shape.begin(), shape.end()) < 0) {
    throw ShapeError(fmt::format("a stream cannot have the shape {}: it needs 1 to 4 extents, none negative",
                                 to_string(shape)));
  }
  std::int64_t elements = 1;
  for (const std::int64_t extent : shape) {
    elements *= std::clamp<std::int64_t>(extent, 1, kMaxElements + 1);
    if (elements > kMaxElements) {
      throw ShapeError(fmt::format("a stream cannot have the shape {}: the limit is {} elements",
                                   to_string(shape), kMaxElements));
    }
  }
}

}  // namespace runnel
