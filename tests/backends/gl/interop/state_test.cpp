#include <runnel/mapping.hpp>
#include <runnel/shader.hpp>

#include "tests/backends/gl/interop/gl_state.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

using doctest::Contains;

/// The application's objects, which it makes before its state turns awkward.
struct Scene {
  Scene() {
    glTexImage3D(GL_TEXTURE_3D, 0, GL_RGBA32F, 3, 2, 2, 0, GL_RGBA, GL_FLOAT, steps(48, -9).data());
    new_texture(GL_TEXTURE_2D);
  }

  GLuint volume = new_texture(GL_TEXTURE_3D);
  GLuint buffer = new_buffer(steps(64));
  GLuint renderbuffer = new_renderbuffer(GL_SRGB8_ALPHA8, 5, 3);
};

/// Unlike kernels, a raw shader draws to float targets, which blending, clamping and the alpha test reach.
void check_raw_shader(const Device& device) {
  static const Shader shift = compile_shader(ShaderStage::kFragment, R"(
    uniform sampler2D source;
    out vec4 shifted;
    void main() { shifted = texelFetch(source, ivec2(gl_FragCoord.xy), 0) - 5.0; }
  )");
  const auto source = device.stream<float4>({3, 4});
  const auto shifted = device.stream<float4>({3, 4});
  source.upload_bytes(steps(48).data());
  shift({{"source", source}, {"shifted", shifted}});
  CHECK(floats_of(shifted) == steps(48, -5));
}

/// Takes every road that Runnel has to GL.
void check_all_work(const Device& device, const Scene& scene) {
  const Module& module = sharing_kernels();
  constexpr std::int64_t kSide = 300;  // Enough to be read as an image.
  constexpr std::size_t kCount = kSide * kSide;
  const auto x = device.upload(steps(kCount), {kSide, kSide});
  const auto next = device.stream<float>(x.shape());
  const auto pairs = device.stream<float2>(x.shape());
  CHECK(next.to_vector() == Floats(kCount));
  module["both"](x, next, pairs);
  CHECK(next.to_vector() == steps(kCount, 1));
  CHECK(pairs.to_vector().back() == float2{kCount - 1, -static_cast<float>(kCount - 1)});

  const auto few = device.stream<float>({8});
  few.upload_async(steps(8)).wait();
  module["power"](3, few, few);
  Floats cubes(8);
  few.download_async(cubes).wait();
  CHECK(cubes == Floats{0, 1, 8, 27, 64, 125, 216, 343});
  if (can_test_compute()) {
    module["reverse"](7, few, few);
    const Mapping<const float> mapped = map_read(few);
    CHECK(mapped.span()[1] == 216);
  }

  check_raw_shader(device);

  const auto odd = gl::wrap_buffer<float>(device, scene.buffer, {32}, 4, 8);
  odd.fill(0);
  gl::release(odd);
  float total = 0;
  module["sum"](gl::wrap_buffer<float>(device, scene.buffer, {64}), total);
  CHECK(total == 992);

  const auto volume = gl::wrap_texture<float4>(device, scene.volume, {GL_TEXTURE_3D});
  module["twice4"](volume, volume);
  gl::release(volume);
  gl::acquire(volume);
  CHECK(floats_of(volume) == steps(48, -18, 2));
  volume.upload_bytes(steps(48, -9).data());

  const auto pixels = gl::wrap_renderbuffer<unorm8x4>(device, scene.renderbuffer);
  pixels.upload_bytes(patterned(60, 1).data());
  gl::release(pixels);
  gl::acquire(pixels);
  CHECK(bytes_of(pixels) == patterned(60, 1));

  CHECK(gl::wrap_texture<float>(device, gl::as_texture(next)).to_vector() == steps(kCount, 1));
  CHECK(gl::wrap_buffer<float>(device, gl::as_vertex_buffer(x).name, x.shape()).to_vector() == steps(kCount));
}

TEST_CASE("awkward GL state changes no result, and is left as it was" * kOldestGl) {
  for (const Profile profile : {Profile::kCore, Profile::kCompatibility, Profile::kEs}) {
    for (const Backend backend : {Backend::kFragment, Backend::kCompute}) {
      if (!can_test(profile)) {
        continue;
      }
      const Canvas canvas(8, 8, profile);
      if (backend == Backend::kCompute && !can_test_compute()) {
        continue;
      }
      INFO(std::string(reinterpret_cast<const char*>(glGetString(GL_VERSION))), ", ",
           std::string(to_string(backend)));
      const Scene scene;
      set_awkward_state(profile);
      const GlState before = read_gl_state();
      REQUIRE(before.size() > 300);
      {
        const Device device = gl::borrow_context({.backend = backend});
        check_all_work(device, scene);
        const gl::StateScope outer(device);
        const gl::StateScope inner(device);
        check_all_work(device, scene);
      }
      CHECK(glGetError() == GL_NO_ERROR);
      CHECK(differences(before, read_gl_state()) == "");

      glDisable(GL_CULL_FACE);
      CHECK(differences(before, read_gl_state()) == "0xb44/0; ");
    }
  }
}

TEST_CASE("an error that the application has not read is neither blamed on Runnel nor lost" * kOldestGl) {
  on_gl_and_gles([](const Device& device) {
    const auto stream = device.upload(steps(4));
    const auto survives = [&](GLenum error) {
      CHECK(stream.to_vector() == steps(4));
      CHECK(glGetError() == error);
      CHECK(glGetError() == GL_NO_ERROR);
    };
    glCullFace(GL_BLEND);
    survives(GL_INVALID_ENUM);
    glViewport(0, 0, -1, -1);
    survives(GL_INVALID_VALUE);
    glEndQuery(GL_ANY_SAMPLES_PASSED);
    survives(GL_INVALID_OPERATION);
    new_framebuffer();
    glClear(GL_COLOR_BUFFER_BIT);
    survives(GL_INVALID_FRAMEBUFFER_OPERATION);
  });
}

TEST_CASE("state that GL cannot set aside is refused by name, and the work waits" * kOldestGl) {
  for_each_context({Profile::kCompatibility}, {}, [](const Device& device) {
    const auto stream = device.upload(steps(4));
    sharing_kernels()["twice"](stream, stream);
    const auto refused = [&](const char* cause) {
      CHECK_THROWS_WITH_AS(device.flush(), Contains(cause), DeviceError);
    };
    GLuint query = 0;
    glGenQueries(1, &query);
    glBeginQuery(GL_SAMPLES_PASSED, query);
    if (device.backend() == Backend::kFragment) {
      refused("occlusion query");
    } else {
      CHECK(stream.to_vector() == steps(4, 0, 2));
    }
    glEndQuery(GL_SAMPLES_PASSED);
    GLuint samples = 1;
    glGetQueryObjectuiv(query, GL_QUERY_RESULT, &samples);
    CHECK(samples == 0);

    sharing_kernels()["twice"](stream, stream);
    glBeginConditionalRender(query, GL_QUERY_WAIT);
    refused("glEndConditionalRender");
    glEndConditionalRender();
    glNewList(glGenLists(1), GL_COMPILE);
    refused("display list");
    glEndList();
    GLuint hits[4];
    glSelectBuffer(4, hits);
    glRenderMode(GL_SELECT);
    refused("selection");
    glRenderMode(GL_RENDER);
    const GLuint program = glCreateProgram();
    const GLuint shader = glCreateShader(GL_FRAGMENT_SHADER);
    glAttachShader(program, shader);
    const auto link = [&](const char* source) {
      glShaderSource(shader, 1, &source, nullptr);
      glCompileShader(shader);
      glLinkProgram(program);
    };
    link("void main() { gl_FragColor = vec4(1.0); }");
    glUseProgram(program);
    link("void absent(); void main() { absent(); }");
    refused("last link failed");
    glUseProgram(0);
    CHECK(glGetError() == GL_NO_ERROR);
    glBegin(GL_POINTS);
    refused("glBegin");
    glEnd();
    (void)glGetError();  // GL forbids even asking there.
    CHECK(stream.to_vector() == steps(4, 0, 4));
  });
}

TEST_CASE("the program in use keeps its subroutines, even if it has been deleted" * kOldestGl) {
  const Canvas canvas(8, 8);
  if (!gl_since(41, kNever)) {
    return skip("subroutines and pipelines need OpenGL 4.1");
  }
  const GLuint program = example::link_program(R"(#version 410
    subroutine vec4 Place();
    subroutine(Place) vec4 here() { return vec4(0); }
    subroutine(Place) vec4 there() { return vec4(1); }
    subroutine uniform Place place;
    void main() { gl_Position = place(); })",
                                               "#version 410\nvoid main() {}");
  glUseProgram(program);
  glDeleteProgram(program);
  const Device device = gl::borrow_context();
  for (const GLuint chosen : {0, 1}) {
    glUniformSubroutinesuiv(GL_VERTEX_SHADER, 1, &chosen);
    device.finish();
    GLuint found = 2;
    glGetUniformSubroutineuiv(GL_VERTEX_SHADER, 0, &found);
    CHECK(found == chosen);
    CHECK(gl_integer(GL_CURRENT_PROGRAM) == static_cast<GLint>(program));
  }
  CHECK(glGetError() == GL_NO_ERROR);
}

}  // namespace
}  // namespace runnel::test
