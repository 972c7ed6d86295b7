// Contexts that Mesa's software drivers do not offer, made by a loader that replaces some functions.

#include <algorithm>
#include <array>
#include <map>

#include "tests/backends/gl/interop/application.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

using AnyFunction = void (*)();

template <typename Function>
AnyFunction any_function(Function* function) {
  return reinterpret_cast<AnyFunction>(function);
}

gl::FunctionLoader loader_replacing(const std::map<std::string, AnyFunction>& functions) {
  return [functions](const char* name) {
    const auto found = functions.find(name);
    return found != functions.end() ? found->second : eglGetProcAddress(name);
  };
}

/// The state of GL_EXT_window_rectangles and GL_NV_conservative_raster.
struct VendorState {
  GLenum mode = GL_EXCLUSIVE_EXT;
  std::vector<GLint> boxes;
  bool conservative = false;

  friend bool operator==(const VendorState&, const VendorState&) = default;
};

VendorState vendor_state;
int draws_with_vendor_state = 0;

const GLubyte* vendor_extension(GLenum name, GLuint index) {
  constexpr const char* kNames[] = {"GL_EXT_window_rectangles", "GL_NV_conservative_raster"};
  return index < std::size(kNames) ? reinterpret_cast<const GLubyte*>(kNames[index])
                                   : glGetStringi(name, index);
}

void vendor_integer(GLenum name, GLint* value) {
  if (name == GL_WINDOW_RECTANGLE_MODE_EXT) {
    *value = static_cast<GLint>(vendor_state.mode);
  } else if (name == GL_NUM_WINDOW_RECTANGLES_EXT) {
    *value = static_cast<GLint>(vendor_state.boxes.size() / 4);
  } else {
    glGetIntegerv(name, value);
  }
}

void vendor_integers(GLenum name, GLuint index, GLint* values) {
  if (name == GL_WINDOW_RECTANGLE_EXT) {
    std::copy_n(&vendor_state.boxes[std::size_t{4} * index], 4, values);
  } else {
    glGetIntegeri_v(name, index, values);
  }
}

void vendor_rectangles(GLenum mode, GLsizei count, const GLint* boxes) {
  vendor_state.mode = mode;
  vendor_state.boxes.assign(boxes, boxes + std::ptrdiff_t{4} * count);
}

GLboolean vendor_is_enabled(GLenum name) {
  return name == GL_CONSERVATIVE_RASTERIZATION_NV ? static_cast<GLboolean>(vendor_state.conservative)
                                                  : glIsEnabled(name);
}

template <bool kOn>
void vendor_switch(GLenum name) {
  if (name == GL_CONSERVATIVE_RASTERIZATION_NV) {
    vendor_state.conservative = kOn;
  } else {
    (kOn ? glEnable : glDisable)(name);
  }
}

void vendor_draw(GLenum mode, GLint first, GLsizei count) {
  draws_with_vendor_state += vendor_state != VendorState{} ? 1 : 0;
  glDrawArrays(mode, first, count);
}

TEST_CASE("window rectangles and vendors' switches are set aside, and put back" * kOldestGl) {
  const Canvas canvas(8, 8);
  const Device device =
      gl::borrow_context(loader_replacing({{"glGetStringi", any_function(vendor_extension)},
                                           {"glGetIntegerv", any_function(vendor_integer)},
                                           {"glGetIntegeri_v", any_function(vendor_integers)},
                                           {"glWindowRectanglesEXT", any_function(vendor_rectangles)},
                                           {"glIsEnabled", any_function(vendor_is_enabled)},
                                           {"glEnable", any_function(vendor_switch<true>)},
                                           {"glDisable", any_function(vendor_switch<false>)},
                                           {"glDrawArrays", any_function(vendor_draw)}}),
                         {.backend = Backend::kFragment});
  for (const VendorState& applications : {VendorState{GL_INCLUSIVE_EXT, {}, false},
                                          VendorState{GL_EXCLUSIVE_EXT, {0, 0, 1, 1, 2, 0, 5, 6}, true}}) {
    vendor_state = applications;
    const auto stream = device.upload(steps(4));
    sharing_kernels()["twice"](stream, stream);
    CHECK(stream.to_vector() == steps(4, 0, 2));
    CHECK(vendor_state == applications);
  }
  CHECK(draws_with_vendor_state == 0);
}

/// Gives a deleted name out again at once, as Mesa 26 does.
void lowest_free_buffer(GLsizei /*count*/, GLuint* name) {
  for (*name = 1; glIsBuffer(*name) == GL_TRUE;) {
    ++*name;
  }
  glBindBuffer(GL_ARRAY_BUFFER, *name);
}

TEST_CASE("a stream whose buffer was deleted too early never writes to another stream's" * kOldestGl) {
  const Canvas canvas(8, 8, Profile::kCompatibility);
  const Device device = gl::borrow_context(
      loader_replacing({{"glGenBuffers", any_function(lowest_free_buffer)}}), {.storage = Storage::kBuffer});
  const GLuint buffer = new_buffer(steps(4));
  const auto interleaved = gl::wrap_buffer<float>(device, buffer, {2}, 0, 8);
  glDeleteBuffers(1, &buffer);
  const auto other = device.upload(steps(4));
  interleaved.fill(9);
  CHECK_THROWS_WITH_AS(gl::release(interleaved), doctest::Contains("was deleted"), LaunchError);
  CHECK(other.to_vector() == steps(4));
}

const GLubyte* version_3_1(GLenum name) {
  return name == GL_VERSION ? reinterpret_cast<const GLubyte*>("3.1 Example") : glGetString(name);
}

TEST_CASE("a context of OpenGL 3.1, as a Raspberry Pi has, is refused by its version" * kOldestGl) {
  const Canvas canvas(8, 8);
  CHECK_THROWS_WITH_AS(
      (void)gl::borrow_context(loader_replacing({{"glGetString", any_function(version_3_1)}})),
      doctest::Contains("the driver offers 3.1 Example"), DeviceError);
}

TEST_CASE("a compatibility profile draws with an array for attribute 0, and keeps the application's" *
          kOldestGl) {
  const Canvas canvas(8, 8, Profile::kCompatibility);
  const GLuint vertices = new_buffer(steps(3));
  const Device device = gl::borrow_context({.backend = Backend::kFragment});
  const StrictGl& strict = watch_calls(device);
  const auto stream = device.upload(steps(4));
  sharing_kernels()["twice"](stream, stream);
  CHECK(stream.to_vector() == steps(4, 0, 2));
  CHECK(strict.launches == 1);
  CHECK(gl_integer(GL_ARRAY_BUFFER_BINDING) == static_cast<GLint>(vertices));
}

void count_error(GLenum /*source*/, GLenum type, GLuint /*id*/, GLenum /*severity*/, GLsizei /*length*/,
                 const GLchar* /*text*/, const void* count) {
  *static_cast<int*>(const_cast<void*>(count)) += type == GL_DEBUG_TYPE_ERROR ? 1 : 0;
}

TEST_CASE("the application's debug callback hears its own errors, and none that Runnel provokes" *
          kOldestGl) {
  for (const char* fatal : {"0", "1"}) {
    const ScopedVariable debug("RUNNEL_GL_DEBUG", fatal);
    on_gl_and_gles([](const Device& device) {
      int errors = 0;
      glDebugMessageCallback(count_error, &errors);
      glEnable(GL_DEBUG_OUTPUT);
      glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
      const GLuint volume = new_texture(GL_TEXTURE_3D);
      glTexImage3D(GL_TEXTURE_3D, 0, GL_R32F, 2, 2, 2, 0, GL_RED, GL_FLOAT, steps(8).data());
      CHECK_THROWS_AS((void)gl::wrap_texture<float>(device, volume), ArgumentError);
      CHECK(gl::wrap_texture<float>(device, volume, {GL_TEXTURE_3D}).size() == 8);
      CHECK(errors == 0);
      glViewport(0, 0, -1, -1);
      CHECK(glGetError() == GL_INVALID_VALUE);
      CHECK(errors == 1);
      glDebugMessageCallback(nullptr, nullptr);
    });
  }
}

}  // namespace
}  // namespace runnel::test
