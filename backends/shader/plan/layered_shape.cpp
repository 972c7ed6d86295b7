#include "backends/shader/plan/layered_shape.hpp"

#include <algorithm>
#include <bit>

namespace runnel::shader {
namespace {

/// What every version of OpenGL and OpenGL ES allows.
constexpr std::int64_t kMostLayers = 256;

/// Such squares make textures of 1 GiB.
constexpr std::int64_t kLargestWordSquare = 1024;

std::int64_t power_below(std::int64_t number) {
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(number, 1)));
}

std::uint8_t exponent_of(std::int64_t power) {
  return static_cast<std::uint8_t>(std::countr_zero<std::uint64_t>(power));
}

}  // namespace

TexelRange LayeredShape::texels_of(std::int32_t texture) const {
  const std::int64_t first = range.first + texture * texture_texels;
  return {first, std::min(first + texture_texels, range.end)};
}

LayeredShape layered_shape(const Binding& binding, bool by_words, const Limits& limits) {
  TexelRange range = view_footprint(binding);
  if (by_words) {
    const std::int64_t side = power_below(std::min<std::int64_t>(limits.texture_side, kLargestWordSquare));
    return {true, exponent_of(side), range, side * side * kMostLayers * kLayeredWordBytes / kMaxTexelBytes};
  }
  const std::int64_t width = binding.allocation->layout.width;
  range.first -= range.first % width;
  const std::int64_t most_rows = limits.texture_bytes / kMaxTexelBytes / width;
  // Layers are as low as they can be, since the last is partly wasted.
  const std::int64_t rows = std::min(ceil_div(range.end - range.first, width), most_rows);
  const std::int64_t layer_rows =
      std::min(power_below(limits.texture_side), power_below(2 * ceil_div(rows, kMostLayers) - 1));
  return {false, exponent_of(layer_rows), range,
          std::min(most_rows / layer_rows, kMostLayers) * layer_rows * width};
}

}  // namespace runnel::shader
