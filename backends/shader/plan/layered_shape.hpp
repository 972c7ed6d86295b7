#pragma once

#include "backends/shader/plan/footprint.hpp"

namespace runnel::shader {

inline constexpr std::uint32_t kLayeredWordBytes = 4;

/// How a view lies in array textures, each of which holds many small slabs' worth and takes one binding.
///
/// For reads a layer is 2^layer_bits rows of the grid. For scatters it is a square of words with a side of
/// 2^layer_bits, and the texels' words fill the squares in order.
struct LayeredShape {
  bool by_words = false;
  std::uint8_t layer_bits = 0;
  TexelRange range;
  std::int64_t texture_texels = 0;  ///< The last texture may hold fewer.
  bool signed_words = false;        ///< As in Resource.

  [[nodiscard]] std::int32_t textures() const {
    return static_cast<std::int32_t>(ceil_div(range.end - range.first, texture_texels));
  }
  [[nodiscard]] TexelRange texels_of(std::int32_t texture) const;
};

[[nodiscard]] LayeredShape layered_shape(const Binding& binding, bool by_words, const Limits& limits);

}  // namespace runnel::shader
