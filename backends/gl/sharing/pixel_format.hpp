#pragma once

#include <optional>
#include <runnel/element_type.hpp>

#include "backends/gl/functions.hpp"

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

}  // namespace runnel::gl
