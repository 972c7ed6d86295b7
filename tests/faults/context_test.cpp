// Contexts that are out of reach or lost. A private device's context stands in for the application's.

#include <doctest/doctest.h>

#include <optional>
#include <runnel/gl.hpp>
#include <runnel/runnel.hpp>
#include <string_view>

#include "backends/gl/context/egl.hpp"
#include "backends/gl/run/driver.hpp"
#include "tests/faults/faulty_driver.hpp"
#include "tests/support/captured.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

using doctest::Contains;

struct Application {
  Application() { owner->enter(); }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() { owner->leave(); }

  /// Returns what `work` says on standard error.
  doctest::String out_of_reach(const std::function<void()>& work) const {
    owner->leave();
    const std::string said = standard_error_of(work);
    owner->enter();
    return said.c_str();
  }

  std::unique_ptr<Driver> owner = open_real_driver(resolve_settings({.backend = Backend::kFragment}));
};

TEST_CASE_FIXTURE(Application,
                  "a writing mapping that ends out of its context's reach says that it is lost") {
  const Device device = gl::borrow_context();
  const Stream<int> stream = device.upload(std::vector{1, 2, 3, 4});
  std::optional reading = map_read(stream);
  CHECK(out_of_reach([&] { reading.reset(); }) == "");
  CHECK(stream.to_vector() == std::vector{1, 2, 3, 4});

  std::optional writing = map_read_write(stream);
  (*writing)[{0}] = 9;
  CHECK(out_of_reach([&] { writing.reset(); }) == Contains("runnel: a mapping could not be written back"));
  CHECK_THROWS_WITH_AS(device.finish(), Contains("is not current"), LaunchError);
  CHECK_THROWS_AS((void)stream.to_vector(), LaunchError);
  stream.upload(std::vector{5, 6, 7, 8});
  CHECK(map_read(stream)[{3}] == 8);
}

TEST_CASE_FIXTURE(Application, "a stream over host memory that ends out of reach says that it is lost") {
  const Device device = gl::borrow_context();
  std::vector values{1, 2};
  Stream<int> stream = stream_over(device, values);
  stream.fill(7);
  CHECK(out_of_reach([&] { stream = {}; }) == Contains("could not be written back to its host memory"));
  CHECK_THROWS_WITH_AS(device.finish(), Contains("is not current"), LaunchError);
  CHECK(values == std::vector{1, 2});
}

TEST_CASE_FIXTURE(Application, "a call that throws because the queue cannot run is not recorded") {
  const Stream<int> stream = gl::borrow_context().stream<int>({1});
  int last = 0;
  const auto fill_the_queue = [&] {
    for (; last < 1000; ++last) {
      stream.fill(last + 1);
    }
  };
  out_of_reach([&] { CHECK_THROWS_AS(fill_the_queue(), DeviceError); });
  CHECK(stream.to_vector() == std::vector{last});
}

TEST_CASE_FIXTURE(Application, "a borrowed context that is lost is not taken for one that is not current") {
  static const gl::Egl egl = gl::Egl::load();
  static bool lost = false;
  static constexpr auto kReal = [](auto type, const char* name) {
    return reinterpret_cast<decltype(type)>(egl.GetProcAddress(name));
  };
  const Device device = gl::borrow_context([](const char* name) {
    const PFNGLISSHADERPROC is_shader = [](GLuint shader) -> GLboolean {
      return lost ? GL_FALSE : kReal(PFNGLISSHADERPROC(), "glIsShader")(shader);
    };
    const PFNGLGETINTEGERVPROC get = [](GLenum what, GLint* value) {
      lost ? void() : kReal(PFNGLGETINTEGERVPROC(), "glGetIntegerv")(what, value);
    };
    const PFNGLGETERRORPROC error = []() -> GLenum {
      return lost ? GL_CONTEXT_LOST : kReal(PFNGLGETERRORPROC(), "glGetError")();
    };
    const std::string_view wanted = name;
    return wanted == "glIsShader"      ? reinterpret_cast<void*>(is_shader)
           : wanted == "glGetIntegerv" ? reinterpret_cast<void*>(get)
           : wanted == "glGetError"    ? reinterpret_cast<void*>(error)
                                       : kReal(static_cast<void*>(nullptr), name);
  });
  const Stream<int> stream = device.upload(std::vector{1});
  lost = true;
  CHECK_THROWS_WITH_AS((void)stream.to_vector(), Contains("make a new one"), DeviceLostError);
  lost = false;
}

TEST_CASE("a private context asks to hear of resets") {
  for (const Api api : {Api::kGl, Api::kGles}) {
    const DeviceOptions options{.backend = Backend::kFragment, .api = api};
    if (!can_test(api) || !Device::open(options).name().starts_with("llvmpipe")) {
      skip_part("only llvmpipe is known to allow it");
      continue;
    }
    const std::unique_ptr<Driver> driver = open_real_driver(resolve_settings(options));
    const gl::Functions& functions = dynamic_cast<gl::GlDriver&>(*driver).state().gl();
    GLint strategy = 0;
    driver->enter();
    functions.GetIntegerv(GL_RESET_NOTIFICATION_STRATEGY, &strategy);
    driver->leave();
    CHECK(strategy == GL_LOSE_CONTEXT_ON_RESET);
    CHECK((functions.GetGraphicsResetStatus != nullptr));
  }
}

TEST_CASE_FIXTURE(Application, "a context that EGL calls lost is reported as lost") {
  gl::Egl egl = gl::Egl::load();
  egl.MakeCurrent = [](EGLDisplay, EGLSurface, EGLSurface, EGLContext) -> EGLBoolean { return EGL_FALSE; };
  const Api api = dynamic_cast<gl::GlDriver&>(*owner).context().api();
  egl.GetError = []() -> EGLint { return EGL_CONTEXT_LOST; };
  CHECK_THROWS_AS(gl::create_private_context(egl, egl.GetCurrentDisplay(), api)->enter(), DeviceLostError);
}

}  // namespace
}  // namespace runnel::test
