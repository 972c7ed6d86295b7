#pragma once

// Streams in an application's own OpenGL context. See docs/opengl.md.
// Names of objects are GLuint values, and targets and types are GLenum values.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <runnel/device.hpp>
#include <runnel/stream.hpp>
#include <type_traits>

namespace runnel::gl {

/// Finds a GL function by name: glfwGetProcAddress, SDL_GL_GetProcAddress, or a lambda around Qt's.
class FunctionLoader {
 public:
  using Function = void (*)();

  /// None: functions come from EGL or GLX, whichever made the context.
  FunctionLoader() = default;

  template <typename Find>
  requires std::is_pointer_v<std::invoke_result_t<const Find&, const char*>> FunctionLoader(Find find)
      : find_([find](const char* name) { return reinterpret_cast<Function>(find(name)); }) {}

  [[nodiscard]] explicit operator bool() const { return static_cast<bool>(find_); }
  [[nodiscard]] Function operator()(const char* name) const { return find_(name); }

 private:
  std::function<Function(const char*)> find_;
};

/// A device on the calling thread's current context: OpenGL 3.3 or later, core or compatibility, or
/// OpenGL ES 3.0 or later. Throws DeviceError if there is no such context.
///
/// Each call that reaches GL saves the application's state and restores it. The device works only on this
/// thread and while this context is current, and throws DeviceError otherwise. Its handles may be
/// destroyed anywhere.
[[nodiscard]] RUNNEL_EXPORT Device borrow_context(const FunctionLoader& loader = {},
                                                  const DeviceOptions& options = {});

[[nodiscard]] inline Device borrow_context(const DeviceOptions& options) {
  return borrow_context(FunctionLoader(), options);
}

/// Saves the application's state once, for all the calls on a borrowed device until it ends. The
/// application makes no GL call meanwhile. Scopes may nest, and end on the thread where they began.
class RUNNEL_EXPORT StateScope {
 public:
  explicit StateScope(const Device& device);
  StateScope(const StateScope&) = delete;
  StateScope& operator=(const StateScope&) = delete;
  ~StateScope() = default;

 private:
  std::shared_ptr<void> visit_;
};

// Streams over the application's objects, on a borrowed device. Each starts acquired. Their data never
// passes through the host. Runnel never deletes an object, which must last until its stream is released.
// They throw ArgumentError, with the cause, for an object that cannot be wrapped.

/// The elements lie in C order, `stride` bytes apart from byte `offset` on. A stride of 0 is the element's
/// size. The bytes between them keep their values.
[[nodiscard]] RUNNEL_EXPORT AnyStream wrap_buffer(const Device& device, const ElementType& type,
                                                  unsigned int buffer, const Shape& shape,
                                                  std::size_t offset = 0, std::size_t stride = 0);

template <Element T>
[[nodiscard]] Stream<T> wrap_buffer(const Device& device, unsigned int buffer, const Shape& shape,
                                    std::size_t offset = 0, std::size_t stride = 0) {
  return Stream<T>(wrap_buffer(device, element_type<T>(), buffer, shape, offset, stride));
}

struct TexturePart {
  unsigned int target = 0;  ///< The texture's target, or one face of a cube map. 0 is GL_TEXTURE_2D.
  int level = 0;
  std::optional<int> layer{};  ///< Of an array or a 3D texture. Without it, the stream has all of them.
};

/// The shape is {width}, {height, width} or {depth, height, width}, and row 0 is the row at t = 0. The
/// element must be that of the format: unorm8x4 for GL_RGBA8, half4 for GL_RGBA16F, float for GL_R32F.
[[nodiscard]] RUNNEL_EXPORT AnyStream wrap_texture(const Device& device, const ElementType& type,
                                                   unsigned int texture, const TexturePart& part = {});

template <Element T>
[[nodiscard]] Stream<T> wrap_texture(const Device& device, unsigned int texture,
                                     const TexturePart& part = {}) {
  return Stream<T>(wrap_texture(device, element_type<T>(), texture, part));
}

/// Like a 2D texture. Depth, stencil and multisampled renderbuffers are refused.
[[nodiscard]] RUNNEL_EXPORT AnyStream wrap_renderbuffer(const Device& device, const ElementType& type,
                                                        unsigned int renderbuffer);

template <Element T>
[[nodiscard]] Stream<T> wrap_renderbuffer(const Device& device, unsigned int renderbuffer) {
  return Stream<T>(wrap_renderbuffer(device, element_type<T>(), renderbuffer));
}

/// Hands a stream of a borrowed device, with all its views, to the application: submits the recorded work
/// and issues the barriers that drawing needs, without waiting. Until `acquire`, a call that uses the stream
/// throws ArgumentError. Throws LaunchError if the stream holds a failure, and has then still released it.
RUNNEL_EXPORT void release(const AnyStream& stream);

/// Takes a released stream back, with what the application has written to a wrapped object since.
/// Throws ArgumentError if that was deleted, is mapped, or no longer has the stream's size and format.
RUNNEL_EXPORT void acquire(const AnyStream& stream);

// Any stream of a borrowed device, as an object to draw from. These do for drawing what `release` does,
// but leave the stream usable. The object is Runnel's, is only to be read, and lasts as long as the stream.
// A later call gives the same object; that, or `release`, brings it up to date.

/// Element i lies at `offset + i * stride`.
struct VertexBuffer {
  unsigned int name = 0;
  std::size_t offset = 0;
  int stride = 0;
};

[[nodiscard]] RUNNEL_EXPORT VertexBuffer as_vertex_buffer(const AnyStream& stream);

/// The arguments of glDrawElements.
struct IndexBuffer {
  unsigned int name = 0;
  std::size_t offset = 0;
  int count = 0;
  unsigned int type = 0;
};

/// The elements are uchar, ushort, uint or int, or vectors of them, such as a uint3 for each triangle.
[[nodiscard]] RUNNEL_EXPORT IndexBuffer as_index_buffer(const AnyStream& stream);

/// A run of one to four numbers of one kind in an element, counted as in ElementType::components.
struct Channels {
  int first = 0;
  int count = 0;  ///< 0 for all from `first` on.
};

/// A texture with one level, nearest filtering, and the format that holds the channels as they are.
/// `target` is GL_TEXTURE_1D, _2D, _RECTANGLE, _3D or _2D_ARRAY; 0 is 2D up to rank 2, and 3D at rank 3.
[[nodiscard]] RUNNEL_EXPORT unsigned int as_texture(const AnyStream& stream, unsigned int target = 0,
                                                    Channels channels = {});

/// Copies a stream of rank 1 or 2, from any device, into a 32-bit float rectangle texture of the desktop
/// OpenGL context that is current on this thread. The element at {row, column} becomes texel (column, row).
///
/// Returns the texture's name: `texture`, or a new one if that is 0, which the application then owns.
/// Waits for the stream, whose data passes through the host. Leaves the context's state as it was.
/// Throws ArgumentError unless the channels hold floats, halves or normalised integers, and DeviceError
/// if there is no such context or the stream is larger than its textures.
RUNNEL_EXPORT unsigned int copy_to_rectangle_texture(const AnyStream& stream, unsigned int texture = 0,
                                                     Channels channels = {});

}  // namespace runnel::gl
