#include <cstdint>
#include <runnel/gl.hpp>
#include <runnel/runnel.hpp>

#include "backends/gl/context/egl.hpp"
#include "backends/gl/context/functions.hpp"
#include "built/shared_kernels.hpp"
#include "tests/runtime/brook/programs/checks.hpp"
#include "tests/support/skip.hpp"

namespace {

/// The context that a program would draw with.
class Application {
 public:
  Application() {
    const auto egl = runnel::gl::Egl::load();
    EGLDisplay display = egl.GetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
    REQUIRE(egl.Initialize(display, nullptr, nullptr) == EGL_TRUE);
    context_ = runnel::gl::create_private_context(egl, display, runnel::Api::kGl);
    context_->enter();
    gladLoadGLContext(&gl, egl.GetProcAddress);
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() { context_->leave(); }

  [[nodiscard]] Floats red_of(GLuint texture, std::size_t count) const {
    Floats values(count);
    gl.BindTexture(GL_TEXTURE_RECTANGLE, texture);
    gl.GetTexImage(GL_TEXTURE_RECTANGLE, 0, GL_RED, GL_FLOAT, values.data());
    gl.BindTexture(GL_TEXTURE_RECTANGLE, 0);
    return values;
  }

  [[nodiscard]] GLint integer(GLenum name) const {
    GLint value = 0;
    gl.GetIntegerv(name, &value);
    return value;
  }

  runnel::gl::Functions gl{};

 private:
  std::unique_ptr<runnel::gl::Context> context_;
};

}  // namespace

TEST_CASE("render data is a texture of the program's context, or null on the CPU") {
  const Application application;
  const brook::stream spans = brook::stream::create<Span>(2, 2);
  fill(spans, {1, 2, 3, 4, 5, 6, 7, 8});
  void* const handle = spans->getIndexedFieldRenderData(1);
  REQUIRE((handle == nullptr) == spans->isCPU());
  if (handle == nullptr) {
    return;
  }
  const auto texture = static_cast<GLuint>(reinterpret_cast<std::uintptr_t>(handle));
  CHECK(application.red_of(texture, 4) == Floats{2, 4, 6, 8});

  fill(spans, {0, 1, 0, 2, 0, 3, 0, 4});
  spans->synchronizeRenderData();
  brook::unbind();
  CHECK(spans->getIndexedFieldRenderData(1) == handle);
  CHECK(application.red_of(texture, 4) == Floats{1, 2, 3, 4});
  brook::bind();
}

TEST_CASE("with the program's context given, render data is the stream's own texture") {
  Application application;
  if (application.integer(GL_MAJOR_VERSION) * 10 + application.integer(GL_MINOR_VERSION) < 43) {
    return runnel::test::skip("texture views need OpenGL 4.3");
  }
  brook::finalize();
  brook::initialize("ogl", &application);
  {
    const brook::stream values = brook::stream::create<float>(2, 2);
    fill(values, {1, 2, 3, 4});
    if (!values->isCPU()) {
      const auto texture =
          static_cast<GLuint>(reinterpret_cast<std::uintptr_t>(values->getIndexedFieldRenderData(0)));
      CHECK(application.red_of(texture, 4) == Floats{1, 2, 3, 4});
      fill(values, {5, 6, 7, 8});
      brook::unbind();  // A copy would also need synchronizeRenderData.
      CHECK(application.red_of(texture, 4) == Floats{5, 6, 7, 8});
    }
  }
  brook::finalize();
}

TEST_CASE("a copy into a texture ignores and keeps the context's state") {
  using doctest::Contains;
  using runnel::gl::copy_to_rectangle_texture;
  const runnel::Device device = runnel::Device::open();
  const auto bytes = device.upload(std::vector{runnel::unorm8(255), runnel::unorm8(0), runnel::unorm8(0),
                                               runnel::unorm8(0), runnel::unorm8(255), runnel::unorm8(255)},
                                   {2, 3});
  CHECK_THROWS_WITH_AS(copy_to_rectangle_texture(bytes), Contains("current on this thread"),
                       runnel::DeviceError);

  const Application application;
  GLuint buffer = 0;
  application.gl.GenBuffers(1, &buffer);
  application.gl.BindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
  application.gl.PixelStorei(GL_UNPACK_ROW_LENGTH, 17);
  const GLuint texture = copy_to_rectangle_texture(bytes);
  CHECK(application.integer(GL_UNPACK_ROW_LENGTH) == 17);
  CHECK(application.integer(GL_PIXEL_UNPACK_BUFFER_BINDING) == buffer);
  CHECK(application.integer(GL_TEXTURE_BINDING_RECTANGLE) == 0);
  CHECK(application.red_of(texture, 6) == Floats{1, 0, 0, 0, 1, 1});

  CHECK_THROWS_AS(copy_to_rectangle_texture(bytes, texture + 1), runnel::ArgumentError);
  CHECK_THROWS_AS(copy_to_rectangle_texture(bytes, 0, {.first = 1}), runnel::ArgumentError);
  CHECK_THROWS_AS(copy_to_rectangle_texture(device.stream<int>({2})), runnel::ArgumentError);
  CHECK_THROWS_AS(copy_to_rectangle_texture(device.stream<float>({1, 1, 1})), runnel::ShapeError);
  CHECK_THROWS_AS(copy_to_rectangle_texture(device.stream<float>({1 << 20})), runnel::DeviceError);
  CHECK(application.gl.GetError() == GL_NO_ERROR);
}
