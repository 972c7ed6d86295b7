#pragma once

// The pixels of a texture or a renderbuffer that one stream stands for. Every call needs the driver entered.

#include <optional>
#include <runnel/gl.hpp>
#include <string>

#include "backends/gl/interop/packing.hpp"
#include "backends/gl/objects/brief_framebuffer.hpp"
#include "backends/gl/objects/pixel_format.hpp"

namespace runnel::gl {

struct Surface {
  GLuint name = 0;
  GLenum target = 0;  ///< A texture's, a face of a cube map, or GL_RENDERBUFFER.
  GLint level = 0;
  std::optional<GLint> layer{};
  Shape shape{};
  PixelFormat format{};
  GLenum internal = 0;  ///< As it was asked for. Not known for a texture on OpenGL ES 3.0.
  bool immutable = false;

  /// "texture 7", or "renderbuffer 2".
  [[nodiscard]] std::string label() const;
  [[nodiscard]] bool is_cube_face() const {
    return target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z;
  }
  [[nodiscard]] GLenum binding_target() const { return is_cube_face() ? GL_TEXTURE_CUBE_MAP : target; }
  /// The number of coordinates that GL gives its pixels.
  [[nodiscard]] int dimensions() const;

  friend bool operator==(const Surface&, const Surface&) = default;
};

/// These two throw ArgumentError, with the cause, for pixels that cannot be a stream.
[[nodiscard]] Surface describe_texture(State& state, GLuint texture, const TexturePart& part);
[[nodiscard]] Surface describe_renderbuffer(State& state, GLuint renderbuffer);

/// Whether a context has textures of a target.
[[nodiscard]] bool has_texture_target(const Capabilities& caps, GLenum target);

/// Storage that is the pixels themselves, if GL can show them to passes as words.
[[nodiscard]] std::optional<Allocation> view_surface(GlDriver& driver, const Surface& surface);

/// Throws ArgumentError if `load_surface` cannot read it.
void require_loadable(State& state, Surface surface);
/// Copies the pixels to a new stream.
void load_surface(GlDriver& driver, Runner& runner, const Surface& surface, const View& stream);
/// Copies some numbers of each element to the pixels.
void store_surface(GlDriver& driver, Runner& runner, const Surface& surface, const View& view,
                   std::span<const Component> channels);

/// Has one layer of a surface as its target. It is bound for reading and for drawing.
struct SurfaceFramebuffer : BriefFramebuffer {
  SurfaceFramebuffer(State& state, const Surface& surface, GLint layer);
};

/// Whether GL gives the pixels only through a framebuffer.
[[nodiscard]] bool is_read_through_framebuffer(const Capabilities& caps, const Surface& surface);

/// Sets a box of the bound texture from `pixels`, an offset if a pixel buffer is bound. The box has
/// the surface's dimensions.
void set_pixels(const Functions& gl, const Surface& surface, const Box& box, const void* pixels);

}  // namespace runnel::gl
