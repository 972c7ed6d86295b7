// Reaches the pixels of a surface, in place or through a pixel buffer.

#include "backends/gl/interop/surface.hpp"

#include <fmt/format.h>

#include "backends/gl/context/quirks.hpp"

namespace runnel::gl {
namespace {

/// The surface's place in its level.
Box box_of(const Surface& surface) {
  Box box{.extents = x_first(surface.shape, 1)};
  box.origin[surface.dimensions() - 1] = surface.layer.value_or(0);
  return box;
}

void bind_surface(State& state, const Surface& surface) {
  if (state.gl().IsTexture(surface.name) == GL_FALSE ||
      !state.bindings.bind_foreign_texture(surface.binding_target(), surface.name)) {
    throw DeviceError(surface.label() + " was deleted while a stream had it");
  }
}

void read_surface(State& state, const Surface& surface, const PixelFormat& as, const ByteRange& to) {
  const Functions& gl = state.gl();
  const Box box = box_of(surface);
  state.barriers.wait_for_draws();
  const PixelBuffer buffer(gl, GL_PIXEL_PACK_BUFFER, to.buffer);
  if (is_read_through_framebuffer(state.caps(), surface)) {
    for (GLint z = 0; z < box.extents[2]; ++z) {
      const SurfaceFramebuffer framebuffer(state, surface, surface.layer.value_or(z));
      gl.ReadPixels(0, 0, box.extents[0], box.extents[1], as.format, as.type,
                    reinterpret_cast<void*>(to.offset + to.bytes / box.extents[2] * z));
      if (state.caps().has(Quirk::kUnorderedPixelPacks)) {
        gl.Finish();
      }
    }
  } else if (surface.layer) {
    gl.GetTextureSubImage(surface.name, surface.level, 0, box.origin[1], box.origin[2], box.extents[0],
                          box.extents[1], 1, as.format, as.type, static_cast<GLsizei>(to.bytes),
                          reinterpret_cast<void*>(to.offset));
  } else {
    bind_surface(state, surface);
    gl.GetTexImage(surface.target, surface.level, as.format, as.type, reinterpret_cast<void*>(to.offset));
  }
  state.barriers.note_queued_work();
  state.errors.check("read " + surface.label());
}

void write_texture(State& state, const Surface& surface, const ByteRange& from) {
  bind_surface(state, surface);
  const PixelBuffer buffer(state.gl(), GL_PIXEL_UNPACK_BUFFER, from.buffer);
  set_pixels(state.gl(), surface, box_of(surface), reinterpret_cast<void*>(from.offset));
}

/// A renderbuffer takes pixels only from another framebuffer.
void write_renderbuffer(State& state, const Surface& surface, const ByteRange& from) {
  const Functions& gl = state.gl();
  const Coordinates size = x_first(surface.shape, 1);
  Surface twin = surface;
  twin.target = GL_TEXTURE_2D;
  twin.name = state.names.new_texture();
  state.bindings.bind_texture(state.bindings.edit_unit(), twin.target, twin.name);
  {
    const PixelBuffer buffer(gl, GL_PIXEL_UNPACK_BUFFER, from.buffer);
    gl.TexImage2D(twin.target, 0, static_cast<GLint>(surface.internal), size[0], size[1], 0,
                  surface.format.format, surface.format.type, reinterpret_cast<void*>(from.offset));
    const SurfaceFramebuffer source(state, twin, 0);
    const SurfaceFramebuffer target(state, surface, 0);
    state.bindings.bind_read_framebuffer(source.name());
    gl.BlitFramebuffer(0, 0, size[0], size[1], 0, 0, size[0], size[1], GL_COLOR_BUFFER_BIT, GL_NEAREST);
  }
  state.names.delete_texture(twin.name);
}

PFNGLTEXTUREVIEWPROC find_texture_view(GlDriver& driver) {
  const std::optional<std::string>& suffix = driver.caps().texture_view_suffix;
  return suffix ? reinterpret_cast<PFNGLTEXTUREVIEWPROC>(
                      driver.context().find_function(("glTextureView" + *suffix).c_str()))
                : nullptr;
}

/// Whether a view can show the surface as one 2D or rectangle texture of words.
bool has_word_view(const Surface& surface, const SlabLimits& limits) {
  const std::uint32_t bytes = surface.format.element().size;
  const Coordinates size = x_first(surface.shape, 1);
  const bool flat = surface.target == GL_TEXTURE_2D || surface.target == GL_TEXTURE_RECTANGLE ||
                    surface.is_cube_face() ||
                    (surface.layer &&
                     (surface.target == GL_TEXTURE_2D_ARRAY || surface.target == GL_TEXTURE_CUBE_MAP_ARRAY));
  return surface.immutable && flat &&
         (surface.internal == surface.format.internal || surface.internal == GL_SRGB8_ALPHA8) &&
         (bytes == 4 || bytes == 8 || bytes == 16) && bytes >= limits.min_texel_bytes &&
         size[0] <= limits.max_width && size[1] <= limits.max_height &&
         volume(size) * kMaxTexelBytes <= limits.max_bytes;
}

}  // namespace

std::string Surface::label() const {
  return fmt::format("{} {}", target == GL_RENDERBUFFER ? "renderbuffer" : "texture", name);
}

int Surface::dimensions() const {
  if (target == GL_TEXTURE_1D) {
    return 1;
  }
  return target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY || target == GL_TEXTURE_CUBE_MAP_ARRAY ? 3
                                                                                                         : 2;
}

SurfaceFramebuffer::SurfaceFramebuffer(State& state, const Surface& surface, GLint layer)
    : BriefFramebuffer(state) {
  const Functions& gl = state.gl();
  state.bindings.bind_draw_framebuffer(name());
  state.bindings.bind_read_framebuffer(name());
  if (surface.target == GL_RENDERBUFFER) {
    gl.FramebufferRenderbuffer(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, surface.name);
  } else if (surface.dimensions() == 3 || surface.target == GL_TEXTURE_1D_ARRAY) {
    gl.FramebufferTextureLayer(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, surface.name, surface.level, layer);
  } else {
    gl.FramebufferTexture2D(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, surface.target, surface.name,
                            surface.level);
  }
}

bool is_read_through_framebuffer(const Capabilities& caps, const Surface& surface) {
  const bool misreads_slices = surface.target == GL_TEXTURE_3D && caps.has(Quirk::kOnlyFirstSlice);
  return caps.gles() || surface.target == GL_RENDERBUFFER ||
         (surface.layer && (caps.version < 45 || misreads_slices));
}

void set_pixels(const Functions& gl, const Surface& surface, const Box& box, const void* pixels) {
  const auto& [at, size] = box;
  const GLenum format = surface.format.format;
  const GLenum type = surface.format.type;
  if (surface.dimensions() == 1) {
    gl.TexSubImage1D(surface.target, surface.level, at[0], size[0], format, type, pixels);
  } else if (surface.dimensions() == 2) {
    gl.TexSubImage2D(surface.target, surface.level, at[0], at[1], size[0], size[1], format, type, pixels);
  } else {
    gl.TexSubImage3D(surface.target, surface.level, at[0], at[1], at[2], size[0], size[1], size[2], format,
                     type, pixels);
  }
}

std::optional<Allocation> view_surface(GlDriver& driver, const Surface& surface) {
  const Storage storage = surface.target == GL_TEXTURE_RECTANGLE ? Storage::kRect : Storage::k2d;
  const PFNGLTEXTUREVIEWPROC make_view =
      has_word_view(surface, driver.slab_limits(storage)) ? find_texture_view(driver) : nullptr;
  if (make_view == nullptr) {
    return std::nullopt;
  }
  State& state = driver.state();
  const std::uint32_t bytes = surface.format.element().size;
  const Coordinates size = x_first(surface.shape, 1);
  const GLuint layer =
      surface.is_cube_face() ? surface.target - GL_TEXTURE_CUBE_MAP_POSITIVE_X : surface.layer.value_or(0);
  const GLuint view = state.names.new_texture();
  make_view(view, storage == Storage::kRect ? GL_TEXTURE_RECTANGLE : GL_TEXTURE_2D, surface.name,
            texel_format(bytes).internal, surface.level, 1, layer, 1);
  Allocation allocation{.layout = {.storage = storage,
                                   .extents = size,
                                   .element_bytes = bytes,
                                   .planes = {{0, bytes, bytes}},
                                   .row_texels = size[0],
                                   .width = size[0],
                                   .height = size[1],
                                   .slab_height = size[1]}};
  allocation.slabs.push_back(
      std::make_unique<GlSlab>(state, SlabShape{storage, bytes, size[0], size[1]}, view));
  state.errors.check("make a view of " + surface.label());
  return allocation;
}

void load_surface(GlDriver& driver, Runner& runner, const Surface& surface, const View& stream) {
  const PixelFormat as = driver.caps().gles() ? gles_read_format(surface.format) : surface.format;
  unpack(driver, runner, Packing::pixels(stream.contents->type.components, size_of(as.scalar), as.channels),
         stream, [&](const ByteRange& bytes) { read_surface(driver.state(), surface, as, bytes); });
}

void store_surface(GlDriver& driver, Runner& runner, const Surface& surface, const View& view,
                   std::span<const Component> channels) {
  State& state = driver.state();
  pack(driver, runner, Packing::pixels(channels, size_of(surface.format.scalar), channels.size()), view,
       nullptr, [&](const ByteRange& bytes) {
         (surface.target == GL_RENDERBUFFER ? write_renderbuffer : write_texture)(state, surface, bytes);
         state.barriers.note_queued_work();
         state.errors.check("write " + surface.label());
       });
}

}  // namespace runnel::gl
