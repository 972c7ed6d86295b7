#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <runnel/gl.hpp>
#include <vector>

#include "backends/gl/context/egl.hpp"
#include "backends/gl/context/functions.hpp"
#include "backends/gl/objects/pixel_format.hpp"

namespace runnel::gl {
namespace {

bool converts_to_float(Scalar scalar) {
  using enum Scalar;
  return std::ranges::count(std::array{kFloat, kHalf, kUnorm8, kSnorm8, kUnorm16, kSnorm16}, scalar) != 0;
}

/// The chosen numbers of every element, with nothing between them.
std::vector<std::byte> download_pixels(const AnyStream& stream, std::span<const Component> chosen) {
  const std::size_t number_size = size_of(chosen[0].scalar);
  const std::size_t element_size = stream.type().size;
  std::vector<std::byte> bytes(stream.size() * element_size);
  stream.download_bytes(bytes.data());
  if (chosen.size() * number_size == element_size) {
    return bytes;
  }
  std::size_t packed = 0;
  for (std::size_t element = 0; element < bytes.size(); element += element_size) {
    for (const Component& component : chosen) {
      std::memmove(&bytes[packed], &bytes[element + component.offset], number_size);
      packed += number_size;
    }
  }
  return bytes;
}

Functions current_functions() {
  static const Egl egl = Egl::load();
  const auto get_string = reinterpret_cast<PFNGLGETSTRINGPROC>(egl.GetProcAddress("glGetString"));
  const auto* version = reinterpret_cast<const char*>(get_string(GL_VERSION));
  Functions gl{};
  if (version == nullptr || std::string_view(version).starts_with("OpenGL ES") ||
      gladLoadGLContext(&gl, egl.GetProcAddress) < GLAD_MAKE_VERSION(3, 1)) {
    throw DeviceError(
        "a rectangle texture needs a context of desktop OpenGL 3.1 or later; make the one that you draw with "
        "current on this thread first");
  }
  return gl;
}

/// Sets the state that an upload of dense rows needs, and puts the application's back.
class UploadState {
 public:
  explicit UploadState(const Functions& gl) : gl_(gl) {
    gl.GetIntegerv(GL_TEXTURE_BINDING_RECTANGLE, &texture_);
    gl.GetIntegerv(GL_PIXEL_UNPACK_BUFFER_BINDING, &buffer_);
    gl.BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    for (auto& [name, saved] : unpack_) {
      gl.GetIntegerv(name, &saved);
      gl.PixelStorei(name, name == GL_UNPACK_ALIGNMENT ? 1 : 0);
    }
  }
  UploadState(const UploadState&) = delete;
  UploadState& operator=(const UploadState&) = delete;

  ~UploadState() {
    for (const auto& [name, saved] : unpack_) {
      gl_.PixelStorei(name, saved);
    }
    gl_.BindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer_);
    gl_.BindTexture(GL_TEXTURE_RECTANGLE, texture_);
  }

 private:
  const Functions& gl_;
  GLint texture_ = 0;
  GLint buffer_ = 0;
  std::pair<GLenum, GLint> unpack_[5] = {{GL_UNPACK_ALIGNMENT, 0},
                                         {GL_UNPACK_ROW_LENGTH, 0},
                                         {GL_UNPACK_SKIP_ROWS, 0},
                                         {GL_UNPACK_SKIP_PIXELS, 0},
                                         {GL_UNPACK_SWAP_BYTES, 0}};
};

}  // namespace

unsigned int copy_to_rectangle_texture(const AnyStream& stream, unsigned int texture, Channels channels) {
  const std::vector<Component> chosen = texture_channels(stream.type(), channels);
  if (!converts_to_float(chosen[0].scalar)) {
    throw ArgumentError(fmt::format("a rectangle texture holds floats, halves or normalised integers, not {}",
                                    to_string(ElementType::vector(chosen[0].scalar))));
  }
  const Shape& shape = stream.shape();
  if (shape.rank() > 2) {
    throw ShapeError(
        fmt::format("a texture holds a stream of rank 1 or 2, not of shape {}", to_string(shape)));
  }
  const std::int64_t width = shape[shape.rank() - 1];
  const std::int64_t height = shape.rank() == 2 ? shape[0] : 1;

  const Functions gl = current_functions();
  GLint side = 0;
  gl.GetIntegerv(GL_MAX_RECTANGLE_TEXTURE_SIZE, &side);
  if (width > side || height > side) {
    throw DeviceError(
        fmt::format("a stream of shape {} exceeds the context's rectangle textures, of {} a side",
                    to_string(shape), side));
  }
  const std::vector<std::byte> pixels = download_pixels(stream, chosen);

  const UploadState state(gl);
  if (texture == 0) {
    gl.GenTextures(1, &texture);
  }
  gl.BindTexture(GL_TEXTURE_RECTANGLE, texture);
  GLint bound = 0;
  gl.GetIntegerv(GL_TEXTURE_BINDING_RECTANGLE, &bound);
  if (static_cast<GLuint>(bound) != texture) {
    gl.GetError();
    throw ArgumentError(fmt::format("{} is not a rectangle texture of the current context", texture));
  }
  const auto format_of = [&](Scalar scalar) {
    return pixel_format_for(scalar, static_cast<int>(chosen.size())).value_or(PixelFormat{});
  };
  const PixelFormat given = format_of(chosen[0].scalar);
  gl.TexImage2D(GL_TEXTURE_RECTANGLE, 0, static_cast<GLint>(format_of(Scalar::kFloat).internal),
                static_cast<GLsizei>(width), static_cast<GLsizei>(height), 0, given.format, given.type,
                pixels.data());
  return texture;
}

}  // namespace runnel::gl
