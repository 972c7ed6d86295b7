#pragma once

#include <cstdint>
#include <vector>

#include "backends/gl/context/state.hpp"
#include "backends/shader/plan/layered_shape.hpp"
#include "runtime/backend/pool.hpp"

namespace runnel::gl {

/// A copy of a view for the length of one pass, which could not bind all its slabs.
class LayeredCopy {
 public:
  /// Copies the planes that are `used`. Changes bindings. Throws DeviceError if the device has no room.
  LayeredCopy(State& state, Pool& pool, const Allocation& source, const shader::LayeredShape& shape,
              const std::vector<bool>& used);

  [[nodiscard]] const shader::LayeredShape& shape() const { return shape_; }
  /// One of its textures: to a sampler, or if it is by words to an image unit.
  void bind(int unit, std::int32_t plane, std::int32_t index) const;

  /// Copies what a pass has scattered to the stream. Changes bindings.
  void write_back() const;

 private:
  [[nodiscard]] GLuint texture(std::int32_t plane, std::int32_t index) const;
  void copy_rows(std::int32_t plane, std::int32_t index) const;
  void copy_words(bool to_layers) const;

  State& state_;
  const Allocation& source_;
  shader::LayeredShape shape_;
  std::vector<Pool::Loan> planes_;  ///< Null where unused.
};

}  // namespace runnel::gl
