#pragma once

#include <cstdint>
#include <vector>

#include "backends/gl/reach.hpp"
#include "backends/gl/state.hpp"
#include "runtime/launch/pool.hpp"

namespace runnel::gl {

/// How a view lies in array textures, each of which holds many small slabs' worth and takes one binding.
///
/// For reads a layer is 2^layer_bits rows of the grid. For scatters it is a square of words with a side of
/// 2^layer_bits, and the texels' words fill the squares in order.
struct StackShape {
  bool by_words = false;
  std::uint8_t layer_bits = 0;
  TexelRange range;
  std::int64_t texture_texels = 0;  ///< The last texture may hold fewer.

  [[nodiscard]] std::int32_t textures() const {
    return static_cast<std::int32_t>(ceil_div(range.end - range.first, texture_texels));
  }
  [[nodiscard]] TexelRange texels_of(std::int32_t texture) const;
};

[[nodiscard]] StackShape stack_shape(const Binding& binding, bool by_words, const Limits& limits);

/// A copy of a view for the length of one pass, which could not bind all its slabs.
class Stack {
 public:
  /// Copies the planes that are `used`. Changes bindings. Throws DeviceError if the device has no room.
  Stack(State& state, Pool& pool, const Allocation& source, const StackShape& shape,
        const std::vector<bool>& used);

  [[nodiscard]] const StackShape& shape() const { return shape_; }
  /// One of its textures: to a sampler, or if it is by words to an image unit.
  void bind(int unit, std::int32_t plane, std::int32_t index, bool signed_words) const;

  /// Copies what a pass has scattered to the stream. Changes bindings.
  void write_back() const;

 private:
  [[nodiscard]] GLuint texture(std::int32_t plane, std::int32_t index) const;
  void copy_rows(std::int32_t plane, std::int32_t index) const;
  void copy_words(bool to_stack) const;

  State& state_;
  const Allocation& source_;
  StackShape shape_;
  std::vector<Pool::Loan> planes_;  ///< Null where unused.
};

}  // namespace runnel::gl
