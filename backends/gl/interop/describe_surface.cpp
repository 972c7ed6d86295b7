// Asks GL about the application's textures and renderbuffers.

#include <fmt/format.h>

#include "backends/gl/context/debug_output.hpp"
#include "backends/gl/interop/surface.hpp"

namespace runnel::gl {
namespace {

/// Asks for one property of a surface.
using Query = std::function<GLint(GLenum)>;

[[noreturn]] void refuse_surface(const Surface& surface, std::string_view why) {
  throw ArgumentError(fmt::format("{} cannot be a stream: {}", surface.label(), why));
}

constexpr std::string_view kIsMultisampled =
    "it is multisampled; resolve it with glBlitFramebuffer, and wrap the result";
constexpr std::string_view kHoldsDepth =
    "it holds depth or stencil values; draw them into a colour buffer such as GL_R32F, and wrap that";

/// The names of the four channels' sizes follow each other from `red_size` on.
void find_format(Surface& surface, const Query& query, GLenum red_size, GLenum red_type) {
  int channels = 0;
  while (channels < 4 && query(red_size + channels) > 0) {
    ++channels;
  }
  const std::optional<PixelFormat> format =
      channels > 0 ? pixel_format_with(query(red_type), query(red_size), channels) : std::nullopt;
  if (!format) {
    refuse_surface(
        surface,
        fmt::format("its format ({:#x}) does not have one to four colour channels of 8, 16 or 32 bits, "
                    "and is neither GL_RGB10_A2 nor GL_R11F_G11F_B10F",
                    surface.internal));
  }
  surface.format = *format;
}

/// Also finds its format, if that is not known yet.
void require_readable(State& state, Surface& surface) {
  const Functions& gl = state.gl();
  const ExpectedErrors expected(gl, state.caps());
  const SurfaceFramebuffer framebuffer(state, surface, surface.layer.value_or(0));
  const Query query = [&](GLenum name) {
    GLint value = 0;
    gl.GetFramebufferAttachmentParameteriv(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, &value);
    return value;
  };
  const bool attached = gl.GetError() == GL_NO_ERROR;
  if (attached &&
      query(GL_FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE) + query(GL_FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE) > 0) {
    refuse_surface(surface, kHoldsDepth);
  }
  if (gl.CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
    (void)gl.GetError();
    refuse_surface(
        surface,
        "this context reads it only as the target of a framebuffer, and it cannot be one. It needs "
        "storage at that level and layer, a colour-renderable format and, beyond the base level, all its mip "
        "levels");
  }
  if (surface.format.channels == 0) {
    find_format(surface, query, GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE, GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE);
  }
}

/// OpenGL ES 3.0 has no query for a size, but accepts an empty box only up to the texture's edge.
Coordinates probe_size(State& state, const Surface& surface) {
  const ExpectedErrors expected(state.gl(), state.caps());
  Coordinates size{1, 1, 1, 1};
  for (int axis = 0; axis < surface.dimensions(); ++axis) {
    Box empty{.extents = {}};
    for (std::int32_t step = 1 << 16; step > 0; step /= 2) {
      empty.origin[axis] += step;
      set_pixels(state.gl(), surface, empty, nullptr);
      empty.origin[axis] -= state.gl().GetError() == GL_NO_ERROR ? 0 : step;
    }
    size[axis] = empty.origin[axis];
  }
  return size;
}

Coordinates describe_level(State& state, Surface& surface) {
  const Functions& gl = state.gl();
  const ExpectedErrors expected(gl, state.caps());
  const Query query = [&](GLenum name) {
    GLint value = 0;
    gl.GetTexLevelParameteriv(surface.target, surface.level, name, &value);
    return value;
  };
  const Coordinates size{query(GL_TEXTURE_WIDTH), query(GL_TEXTURE_HEIGHT), query(GL_TEXTURE_DEPTH), 1};
  if (gl.GetError() != GL_NO_ERROR || volume(size) == 0) {
    refuse_surface(surface, fmt::format("it has no storage at level {}", surface.level));
  }
  if (query(GL_TEXTURE_DEPTH_SIZE) + query(GL_TEXTURE_STENCIL_SIZE) > 0) {
    refuse_surface(surface, kHoldsDepth);
  }
  if (query(GL_TEXTURE_COMPRESSED) != 0) {
    refuse_surface(surface, "it is compressed");
  }
  surface.internal = query(GL_TEXTURE_INTERNAL_FORMAT);
  find_format(surface, query, GL_TEXTURE_RED_SIZE, GL_TEXTURE_RED_TYPE);
  if (state.caps().features.texture_storage) {
    GLint immutable = GL_FALSE;
    gl.GetTexParameteriv(surface.binding_target(), GL_TEXTURE_IMMUTABLE_FORMAT, &immutable);
    surface.immutable = immutable != GL_FALSE;
  }
  return size;
}

void require_wrappable_target(const Capabilities& caps, const Surface& surface) {
  switch (surface.target) {
    case GL_TEXTURE_2D_MULTISAMPLE:
    case GL_TEXTURE_2D_MULTISAMPLE_ARRAY:
      refuse_surface(surface, kIsMultisampled);
    case GL_TEXTURE_CUBE_MAP:
      refuse_surface(
          surface,
          "a cube map wraps one face at a time; give a target such as GL_TEXTURE_CUBE_MAP_POSITIVE_X");
    case GL_TEXTURE_BUFFER:
      refuse_surface(surface, "it is a buffer texture; give its buffer to wrap_buffer");
    default:
      if (!has_texture_target(caps, surface.binding_target())) {
        refuse_surface(surface, fmt::format("{:#x} is not a texture target of this context", surface.target));
      }
  }
  if (surface.layer && surface.dimensions() < 3 && surface.target != GL_TEXTURE_1D_ARRAY) {
    refuse_surface(surface, "a layer was given, but only arrays and 3D textures have layers");
  }
}

}  // namespace

bool has_texture_target(const Capabilities& caps, GLenum target) {
  switch (target) {
    case GL_TEXTURE_2D:
    case GL_TEXTURE_3D:
    case GL_TEXTURE_2D_ARRAY:
    case GL_TEXTURE_CUBE_MAP:
      return true;
    case GL_TEXTURE_1D:
    case GL_TEXTURE_1D_ARRAY:
    case GL_TEXTURE_RECTANGLE:
      return !caps.gles();
    case GL_TEXTURE_CUBE_MAP_ARRAY:
      return caps.since(40, 32);
    default:
      return false;
  }
}

Surface describe_texture(State& state, GLuint texture, const TexturePart& part) {
  Surface surface{.name = texture,
                  .target = part.target != 0 ? part.target : GL_TEXTURE_2D,
                  .level = part.level,
                  .layer = part.layer};
  require_wrappable_target(state.caps(), surface);
  if (state.gl().IsTexture(texture) == GL_FALSE) {
    refuse_surface(surface, "the context has no texture of that name");
  }
  if (!state.bindings.bind_foreign_texture(surface.binding_target(), texture)) {
    refuse_surface(surface, fmt::format("its target is not {}; give the right one in TexturePart::target",
                                        surface.target == GL_TEXTURE_2D
                                            ? "GL_TEXTURE_2D"
                                            : fmt::format("{:#x}", surface.binding_target())));
  }
  const bool has_level_queries = state.caps().since(33, 31);
  if (!has_level_queries) {
    require_readable(state, surface);
  }
  const Coordinates size = has_level_queries ? describe_level(state, surface) : probe_size(state, surface);
  const int last_axis = surface.dimensions() - 1;
  if (const GLint layer = surface.layer.value_or(0); layer < 0 || layer >= size[last_axis]) {
    refuse_surface(surface, fmt::format("layer {} was given, but level {} has {}", layer, surface.level,
                                        size[last_axis]));
  }
  const Shape by_rank[] = {{size[0]}, {size[1], size[0]}, {size[2], size[1], size[0]}};
  surface.shape = by_rank[surface.layer ? last_axis - 1 : last_axis];
  return surface;
}

void require_loadable(State& state, Surface surface) {
  if (is_read_through_framebuffer(state.caps(), surface)) {
    require_readable(state, surface);
  }
}

Surface describe_renderbuffer(State& state, GLuint renderbuffer) {
  const Functions& gl = state.gl();
  Surface surface{.name = renderbuffer, .target = GL_RENDERBUFFER};
  if (gl.IsRenderbuffer(renderbuffer) == GL_FALSE) {
    refuse_surface(surface, "the context has no renderbuffer of that name");
  }
  gl.BindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
  const auto query = [&](GLenum name) {
    GLint value = 0;
    gl.GetRenderbufferParameteriv(GL_RENDERBUFFER, name, &value);
    return value;
  };
  if (query(GL_RENDERBUFFER_SAMPLES) > 0) {
    refuse_surface(surface, kIsMultisampled);
  }
  if (query(GL_RENDERBUFFER_WIDTH) == 0 || query(GL_RENDERBUFFER_HEIGHT) == 0) {
    refuse_surface(surface, "it has no storage");
  }
  surface.shape = {query(GL_RENDERBUFFER_HEIGHT), query(GL_RENDERBUFFER_WIDTH)};
  surface.internal = query(GL_RENDERBUFFER_INTERNAL_FORMAT);
  require_readable(state, surface);
  return surface;
}

}  // namespace runnel::gl
