#pragma once

// The application's side of the tests.

#include <doctest/doctest.h>

#include <cstdlib>
#include <cstring>
#include <runnel/gl.hpp>
#include <runnel/module.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "docs/examples/opengl/canvas.hpp"
#include "runtime/calls/access.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/strict_gl.hpp"

namespace runnel::test {

using Bytes = std::vector<std::uint8_t>;
using Floats = std::vector<float>;
using example::Canvas;
using example::Profile;

inline GLint gl_integer(GLenum name) {
  GLint value = 0;
  glGetIntegerv(name, &value);
  return value;
}

inline bool on_gles() {
  return std::string_view(reinterpret_cast<const char*>(glGetString(GL_VERSION))).starts_with("OpenGL ES");
}

inline constexpr int kNever = 99;

/// Whether the current context has at least this version of its API.
inline bool gl_since(int gl, int gles) {
  return gl_integer(GL_MAJOR_VERSION) * 10 + gl_integer(GL_MINOR_VERSION) >= (on_gles() ? gles : gl);
}

/// Whether a driver offers it. Calls `skip_part` if none does.
inline bool can_test(Profile profile) { return can_test(profile == Profile::kEs ? Api::kGles : Api::kGl); }

/// Whether the current context has it. Calls `skip_part` if not.
inline bool can_test_compute() {
  if (!gl_since(43, 31)) {
    skip_part("compute needs OpenGL 4.3 or OpenGL ES 3.1");
  }
  return gl_since(43, 31);
}

/// Calls `test(device)` in a new context, unless that or its backend is missing. Its calls are watched.
template <typename Test>
void in_context(Profile profile, const DeviceOptions& options, Test test) {
  if (!can_test(profile)) {
    return;
  }
  const Canvas canvas(8, 8, profile);
  if (options.backend == Backend::kCompute && !can_test_compute()) {
    return;
  }
  const Device device = gl::borrow_context(options);
  watch_calls(device);
  INFO(device.info().driver, ", ", std::string(to_string(device.backend())));
  test(device);
  CHECK(glGetError() == GL_NO_ERROR);
}

/// For each backend, in each profile.
template <typename Test>
void for_each_context(std::initializer_list<Profile> profiles, DeviceOptions options, Test test) {
  for (const Profile profile : profiles) {
    for (const Backend backend : {Backend::kFragment, Backend::kCompute}) {
      options.backend = backend;
      in_context(profile, options, test);
    }
  }
}

/// With one backend on each API, or with both if RUNNEL_TEST_ALL_CONTEXTS is set.
template <typename Test>
void on_gl_and_gles(Test test) {
  if (std::getenv("RUNNEL_TEST_ALL_CONTEXTS") != nullptr) {
    return for_each_context({Profile::kCore, Profile::kEs}, {}, test);
  }
  in_context(Profile::kCore, {.backend = Backend::kAuto}, test);
  in_context(Profile::kEs, {.backend = Backend::kFragment}, test);
}

/// Bytes that make neither NaNs nor denormals in any format, nor the least signed number.
inline Bytes patterned(std::size_t count, unsigned seed) {
  Bytes bytes(count);
  for (std::uint8_t& byte : bytes) {
    seed = seed * 1664525 + 1013904223;
    byte = static_cast<std::uint8_t>((4 + (seed >> 16) % 116) | (seed >> 8 & 0x80));
  }
  return bytes;
}

inline Bytes bytes_of(const AnyStream& stream) {
  Bytes bytes(stream.size() * stream.type().size);
  stream.download_bytes(bytes.data());
  return bytes;
}

inline Floats floats_of(const AnyStream& stream) {
  Floats values(stream.size() * stream.type().size / sizeof(float));
  stream.download_bytes(values.data());
  return values;
}

inline AnyStream stream_of(const Device& device, const ElementType& type, const Shape& shape,
                           const Bytes& bytes) {
  AnyStream stream = device.stream(type, shape);
  stream.upload_bytes(bytes.data());
  return stream;
}

/// Whether passes work in the GL object itself.
inline bool is_in_place(const AnyStream& stream) {
  return detail::Access::state(stream).contents->sharing.pinned;
}

template <typename T>
GLuint new_buffer(const std::vector<T>& values) {
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glBufferData(GL_ARRAY_BUFFER, static_cast<GLsizeiptr>(values.size() * sizeof(T)), values.data(),
               GL_STATIC_DRAW);
  return buffer;
}

template <typename T = std::uint8_t>
std::vector<T> read_buffer(GLuint buffer) {
  GLint size = 0;
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glGetBufferParameteriv(GL_ARRAY_BUFFER, GL_BUFFER_SIZE, &size);
  std::vector<T> values(size / sizeof(T));
  std::memcpy(static_cast<void*>(values.data()), glMapBufferRange(GL_ARRAY_BUFFER, 0, size, GL_MAP_READ_BIT),
              values.size() * sizeof(T));
  glUnmapBuffer(GL_ARRAY_BUFFER);
  return values;
}

inline GLuint new_texture(GLenum target) {
  GLuint texture = 0;
  glGenTextures(1, &texture);
  glBindTexture(target, texture);
  return texture;
}

inline GLuint new_renderbuffer(GLenum format, int width, int height, int samples = 0) {
  GLuint renderbuffer = 0;
  glGenRenderbuffers(1, &renderbuffer);
  glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
  glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples, format, width, height);
  return renderbuffer;
}

inline GLuint new_framebuffer() {
  GLuint framebuffer = 0;
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  return framebuffer;
}

inline std::string glsl_header() {
  return on_gles() ? "#version 300 es\nprecision highp float;\n" : "#version 330\n";
}

inline const Module& sharing_kernels() {
  static const Module module = compile(R"(
    kernel void twice(float x<>, out float r<>) { r = 2 * x; }
    kernel void twice4(float4 x<>, out float4 r<>) { r = 2 * x; }
    kernel void both(float x<>, out float a<>, out float2 b<>) { a = x + 1; b = float2(x, -x); }
    kernel void reverse(int last, float x<>, out float r[]) { r[last - instance().x] = x; }
    kernel void power(int n, float x<>, out float r<>) { r = 1; for (int i = 0; i < n; ++i) { r *= x; } }
    reduce void sum(float x<>, reduce float total<>) { total += x; }
  )");
  return module;
}

/// `first`, `first + step` and so on.
inline Floats steps(std::size_t count, float first = 0, float step = 1) {
  Floats values(count);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = first + step * static_cast<float>(i);
  }
  return values;
}

}  // namespace runnel::test
