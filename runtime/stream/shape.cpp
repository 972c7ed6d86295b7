#include <fmt/core.h>

#include <algorithm>
#include <runnel/error.hpp>
#include <runnel/shape.hpp>

namespace runnel {

Axes::Axes(std::span<const std::int64_t> values) : rank_(static_cast<int>(values.size())) {
  if (values.size() > kMaxRank) {
    throw ShapeError(fmt::format("a stream has at most {} axes, but {} were given", kMaxRank, values.size()));
  }
  std::copy(values.begin(), values.end(), values_.begin());
}

std::string to_string(const Axes& axes) {
  std::string text;
  for (const std::int64_t value : axes) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", value);
  }
  return "{" + text + "}";
}

}  // namespace runnel
