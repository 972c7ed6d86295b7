#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "backends/gl/context/state.hpp"
#include "runtime/stream/memory.hpp"

namespace runnel::gl {

/// Texels are 32-bit unsigned integers, the only formats that promise to carry every bit.
struct TexelFormat {
  std::uint32_t bytes;
  GLenum internal;
  GLenum channels;
  std::string_view name;  ///< As an image's layout qualifier.
};

inline constexpr TexelFormat kTexelFormats[] = {
    {4, GL_R32UI, GL_RED_INTEGER, "r32ui"},
    {8, GL_RG32UI, GL_RG_INTEGER, "rg32ui"},
    {16, GL_RGBA32UI, GL_RGBA_INTEGER, "rgba32ui"},
};

[[nodiscard]] const TexelFormat& texel_format(std::uint32_t texel_bytes);

/// A 2D texture, a rectangle texture or a buffer. Its transfers are those of Memory.
class GlSlab final : public Slab {
 public:
  /// Throws DeviceError if the device has no room.
  GlSlab(State& state, const SlabShape& shape);
  /// Over a buffer that is not its own, and that it never maps. The range may lack the end of the last row.
  GlSlab(State& state, const SlabShape& shape, const ByteRange& range);
  /// Takes over a view of a texture, in the format of its texels.
  GlSlab(State& state, const SlabShape& shape, GLuint view);
  ~GlSlab() override;

  /// Every slab of a GlDriver is a GlSlab.
  [[nodiscard]] static GlSlab& of(Slab& slab) { return static_cast<GlSlab&>(slab); }

  [[nodiscard]] bool is_buffer() const { return shape().storage == Storage::kBuffer; }
  /// Of the texture or the buffer.
  [[nodiscard]] GLuint name() const { return is_buffer() ? buffer_ : texture_; }
  /// Where the texels of a buffer slab lie.
  [[nodiscard]] ByteRange range() const { return {buffer_, start_, bytes_}; }
  [[nodiscard]] const TexelFormat& format() const { return format_; }
  /// GL_TEXTURE_2D, GL_TEXTURE_RECTANGLE or GL_TEXTURE_BUFFER.
  [[nodiscard]] GLenum texture_target() const;

  /// The texture itself, or a texture-buffer view of the buffer that is made on first use.
  [[nodiscard]] GLuint texture();
  /// Has the texture as its only target, and is made on first use. Not for a buffer.
  [[nodiscard]] GLuint framebuffer();

  [[nodiscard]] StorageUse use(bool written) const { return {is_buffer(), name(), written, is_view_}; }

  /// For a usampler2D, a usampler2DRect or a usamplerBuffer, as its storage has it.
  void bind_sampler(int unit);
  void bind_image(int unit, GLenum access) const {
    state_.bindings.bind_image(unit, texture_, format_.internal, access);
  }
  /// In bytes, within the limits on block size and offset alignment.
  void bind_storage_block(int binding, std::int64_t offset, std::int64_t bytes) const;
  /// Texture slabs for the outputs at locations 0, 1, and so on.
  static void bind_targets(std::span<GlSlab* const> slabs);

  void clear();
  void upload(const Rect& rect, const std::byte* data, std::size_t row_bytes);
  void download(const Rect& rect, std::byte* data, std::size_t row_bytes);
  void copy_to(const Rect& rect, GlSlab& to, std::int32_t x, std::int32_t y);
  /// See Memory::map.
  [[nodiscard]] std::byte* begin_mapping();
  void end_mapping();

 private:
  void note_drawn() { drawn_before_ = state_.barriers.next_fence(); }
  void allocate_texture();
  void allocate_buffer();
  void bind_texture_for_edit();
  void set_filters();
  void wait_for_draws();
  void release() noexcept;
  void clear_by_copies();
  /// A GPU may move a buffer that is mapped to the host's memory, which would be a slow place for a stream.
  [[nodiscard]] bool is_mappable() const;
  void download_through_staging(const Rect& rect, std::byte* data, std::size_t row_bytes);
  [[nodiscard]] bool lacks_whole_rows(const Rect& rect) const;

  /// `pixels` is host memory, or an offset if a pixel buffer is bound.
  void write_pixels(const Rect& rect, const void* pixels, std::size_t row_bytes);
  void read_pixels(const Rect& rect, void* pixels, std::size_t row_bytes);

  [[nodiscard]] std::int64_t pitch() const { return std::int64_t{shape().width} * format_.bytes; }
  [[nodiscard]] std::int64_t offset(std::int32_t x, std::int32_t y) const {
    return y * pitch() + std::int64_t{x} * format_.bytes;
  }
  /// The same, from the start of the buffer.
  [[nodiscard]] std::int64_t address(std::int32_t x, std::int32_t y) const { return start_ + offset(x, y); }
  /// The bytes of the buffer from the first texel of `rect` to its last.
  [[nodiscard]] std::byte* map(const Rect& rect, GLbitfield access);
  void unmap();
  void copy_between_buffers(const Rect& rect, GlSlab& to, std::int32_t x, std::int32_t y);

  State& state_;
  const Functions& gl_;
  const TexelFormat& format_;
  GLuint buffer_ = 0;
  GLuint texture_ = 0;
  GLuint framebuffer_ = 0;
  std::uint64_t drawn_before_ = 0;  ///< The first fence after the last draw that may still be running.
  bool is_view_ = false;            ///< Others may draw to its texture unseen.
  bool foreign_buffer_ = false;
  bool persistent_ = false;      ///< The buffer can stay mapped while the device uses it.
  std::byte* mapped_ = nullptr;  ///< All of the buffer, while it is mapped for the application.
  int mappings_ = 0;
  std::int64_t start_ = 0;
  std::int64_t bytes_ = shape().bytes();
};

}  // namespace runnel::gl
