#pragma once

// Textures with one element per texel, in the format that a raw shader expects of a stream's numbers.

#include <optional>
#include <runnel/shader.hpp>
#include <string>

#include "backends/gl/objects/brief_framebuffer.hpp"
#include "backends/gl/objects/pixel_format.hpp"
#include "backends/gl/objects/slab.hpp"
#include "runtime/backend/pool.hpp"

namespace runnel::gl {

struct TextureFormat {
  PixelFormat pixels{};
  ElementType element{};  ///< As a transfer lays it out, with three channels padded to four.
};

/// The stream holds one to four numbers of a kind that textures have.
[[nodiscard]] TextureFormat texture_format(const ElementType& stream, GLenum target);

/// Why this device has no such texture, or "".
[[nodiscard]] std::string texture_obstacle(const Capabilities& caps, const ElementType& stream, GLenum target,
                                           const Coordinates& extents);

class RawTexture final : public Slab {
 public:
  /// Its texels are undefined. Throws DeviceError.
  RawTexture(State& state, GLenum target, TextureFormat format, const Coordinates& extents);
  ~RawTexture() override { state_.names.delete_texture(name_); }

  /// One that the pool reuses, and frees when it may.
  [[nodiscard]] static Pool::Loan take(Pool& pool, State& state, GLenum target, const ElementType& stream,
                                       const Coordinates& extents);
  [[nodiscard]] static RawTexture& of(const Allocation& taken) {
    return static_cast<RawTexture&>(*taken.slabs.front());
  }

  [[nodiscard]] GLuint name() const { return name_; }
  [[nodiscard]] const TextureFormat& format() const { return format_; }

  void set_sampling(ShaderSampling sampling);
  /// Makes a GL_TEXTURE_BUFFER show the start of a buffer.
  void show(const GlSlab& buffer, std::int64_t bytes);

  /// From the format's elements in C order.
  void load(const ByteRange& bytes);
  /// The elements that `store` writes. OpenGL ES reads back only a few formats.
  [[nodiscard]] TextureFormat stored_format() const;
  void store(const ByteRange& bytes);
  /// Throws DeviceError unless `store` can work.
  void require_storable();

 private:
  void bind_for_edit() { state_.bindings.bind_texture(state_.bindings.edit_unit(), target_, name_); }
  void allocate();
  void attach_for_reading(const BriefFramebuffer& framebuffer, std::int32_t layer);

  State& state_;
  const Functions& gl_;
  GLenum target_;
  TextureFormat format_;
  Coordinates extents_;
  GLuint name_ = 0;
  std::optional<ShaderSampling> sampling_;
  bool storable_ = false;
};

}  // namespace runnel::gl
