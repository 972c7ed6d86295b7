#include <optional>
#include <thread>

#include "tests/backends/gl/interop/application.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

using doctest::Contains;

/// Of every kind that Runnel makes.
int live_objects() {
  int count = 0;
  for (GLuint name = 1; name < 200; ++name) {
    for (const auto is_one :
         {glIsBuffer, glIsTexture, glIsFramebuffer, glIsVertexArray, glIsProgram, glIsShader, glIsQuery}) {
      count += is_one(name);
    }
  }
  return count;
}

Stream<float> doubled_steps(const Device& device) {
  Stream<float> stream = device.upload(steps(4));
  sharing_kernels()["twice"](stream, stream);
  return stream;
}

TEST_CASE("borrowing takes a loader of any toolkit's type, and needs a current context" * kOldestGl) {
  CHECK_THROWS_WITH_AS((void)gl::borrow_context(), Contains("no GL context is current"), DeviceError);
  CHECK_THROWS_WITH_AS((void)gl::borrow_context(eglGetProcAddress), Contains("no GL context is current"),
                       DeviceError);

  if (!can_test(Profile::kEs)) {
    return;
  }
  const Canvas canvas(8, 8, Profile::kEs);
  int lookups = 0;
  const auto like_sdl = [&](const char* name) {
    ++lookups;
    return reinterpret_cast<void*>(eglGetProcAddress(name));
  };
  const Device device = gl::borrow_context(like_sdl);
  CHECK(lookups > 100);
  CHECK(device.info().api.starts_with("OpenGL ES"));
  CHECK(doubled_steps(device).to_vector() == steps(4, 0, 2));
  CHECK_THROWS_AS((void)gl::borrow_context([](const char*) -> void* { return nullptr; }), DeviceError);
  CHECK_THROWS_WITH_AS((void)gl::borrow_context({.backend = Backend::kCpu}), Contains("no cpu backend"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS((void)gl::borrow_context({.api = Api::kGl}), Contains("is OpenGL ES"), DeviceError);
}

TEST_CASE("a borrowed device refuses other threads and other contexts, and loses no work" * kOldestGl) {
  const Canvas canvas(8, 8);
  const Device device = gl::borrow_context();
  const Stream<float> stream = doubled_steps(device);
  std::thread([&] {
    CHECK_THROWS_WITH_AS(sharing_kernels()["twice"](stream, stream), Contains("only on the thread"),
                         DeviceError);
    CHECK_THROWS_WITH_AS((void)stream.to_vector(), Contains("only on the thread"), DeviceError);
  }).join();
  {
    const Canvas other(8, 8);
    CHECK_THROWS_WITH_AS(device.finish(), Contains("is not current"), DeviceError);
    CHECK(live_objects() == 0);
  }
  CHECK_THROWS_WITH_AS(device.finish(), Contains("is not current"), DeviceError);
  canvas.make_current();
  CHECK(doubled_steps(Device::open({.backend = Backend::kFragment})).to_vector() == steps(4, 0, 2));
  CHECK(stream.to_vector() == steps(4, 0, 2));
}

TEST_CASE("a device deletes all its objects, later if it ends out of its context's reach" * kOldestGl) {
  const Canvas canvas(8, 8);
  for (const bool elsewhere : {false, true}) {
    Stream<float> stream = doubled_steps(gl::borrow_context());
    (void)gl::as_texture(stream);
    (void)gl::as_vertex_buffer(stream);
    CHECK(live_objects() > 5);
    if (elsewhere) {
      std::thread([&] { stream = {}; }).join();
      CHECK(live_objects() > 5);
      (void)gl::borrow_context();
    }
    stream = {};
    CHECK(live_objects() == 0);
  }
}

TEST_CASE("a device that outlives its context leaves the next one alone" * kOldestGl) {
  std::optional<Canvas> canvas(std::in_place, 8, 8);
  Stream<float> stream = doubled_steps(gl::borrow_context());
  stream.device().finish();
  canvas.emplace(8, 8);
  for (int i = 0; i < 10; ++i) {
    new_buffer(steps(1));
    new_texture(GL_TEXTURE_2D);
    glCreateShader(GL_VERTEX_SHADER);
  }
  CHECK_THROWS_WITH_AS((void)stream.to_vector(), Contains("if it was destroyed"), DeviceError);
  stream = {};
  (void)gl::borrow_context();
  CHECK(live_objects() == 30);
  CHECK(glGetError() == GL_NO_ERROR);
}

}  // namespace
}  // namespace runnel::test
