#pragma once

#include <optional>
#include <runnel/element_type.hpp>
#include <runnel/gl.hpp>
#include <vector>

#include "backends/gl/context/functions.hpp"

namespace runnel::gl {

/// A colour format, and how its pixels pass through a buffer unchanged.
struct PixelFormat {
  Scalar scalar = Scalar::kFloat;
  int channels = 0;
  GLenum internal = 0;
  GLenum format = 0;
  GLenum type = 0;

  [[nodiscard]] ElementType element() const { return ElementType::vector(scalar, channels); }
  friend bool operator==(const PixelFormat&, const PixelFormat&) = default;
};

/// The format that holds one to four such numbers as they are.
[[nodiscard]] std::optional<PixelFormat> pixel_format_for(Scalar scalar, int channels);

/// The format of which GL says this about its red channel. That also identifies unsized formats.
[[nodiscard]] std::optional<PixelFormat> pixel_format_with(GLenum component_type, int bits, int channels);

/// The one form in which OpenGL ES promises to read a format.
[[nodiscard]] PixelFormat gles_read_format(const PixelFormat& format);

/// The numbers of an element that go into a texture. Throws ArgumentError unless a format holds them.
[[nodiscard]] std::vector<Component> texture_channels(const ElementType& type, Channels channels);

/// While it lives, pixel transfers go through a buffer in which rows and layers lie densely.
class PixelBuffer {
 public:
  /// `target` is GL_PIXEL_PACK_BUFFER or GL_PIXEL_UNPACK_BUFFER.
  PixelBuffer(const Functions& gl, GLenum target, GLuint buffer) : gl_(gl), target_(target) {
    gl.BindBuffer(target, buffer);
    gl.PixelStorei(target == GL_PIXEL_PACK_BUFFER ? GL_PACK_ROW_LENGTH : GL_UNPACK_ROW_LENGTH, 0);
  }
  PixelBuffer(const PixelBuffer&) = delete;
  PixelBuffer& operator=(const PixelBuffer&) = delete;
  ~PixelBuffer() { gl_.BindBuffer(target_, 0); }

 private:
  const Functions& gl_;
  GLenum target_;
};

}  // namespace runnel::gl
