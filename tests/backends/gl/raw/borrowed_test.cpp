// Raw shaders in an application's context.

#include <runnel/shader.hpp>

#include "tests/backends/gl/interop/application.hpp"

namespace runnel::test {
namespace {

TEST_CASE("shaders work on an application's objects, and leave its bindings alone") {
  const Shader lift = compile_shader(ShaderStage::kCompute, R"(
    layout(local_size_x = 4) in;
    uniform Settings { float gain; }; uniform sampler2D heights; buffer Places { vec2 places[]; };
    void main() { places[gl_GlobalInvocationID.x].y += gain * texelFetch(heights, ivec2(gl_GlobalInvocationID.x, 0), 0).x; })");
  const Shader paint =
      compile_shader(ShaderStage::kFragment, "out float r; void main() { r = gl_FragCoord.x * 2.0; }");
  on_gl_and_gles([&](const Device& device) {
    if (!can_test_compute()) {
      return;
    }
    const GLuint texture = new_texture(GL_TEXTURE_2D);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_R32F, 4, 1);
    const GLuint settings = new_buffer(steps(256));
    glBindBufferRange(GL_UNIFORM_BUFFER, 0, settings, 256, 16);
    glEnable(GL_BLEND);
    glBlendFunc(GL_ZERO, GL_ZERO);
    const auto heights = gl::wrap_texture<float>(device, texture);
    for (const std::size_t stride : {2, 3}) {
      const GLuint vertices = new_buffer(Floats(4 * stride, 1));
      const auto places = gl::wrap_buffer<float2>(device, vertices, {4}, 0, stride * sizeof(float));
      for (const float height : {1.0F, 5.0F}) {
        gl::release(heights);
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 4, 1, GL_RED, GL_FLOAT, Floats(4, height).data());
        gl::acquire(heights);
        lift({{"gain", 10}, {"heights", heights}, {"places", places}});
      }
      paint({{"r", heights}});
      lift({{"gain", 100}, {"heights", heights}, {"places", places}});
      gl::release(places);
      CHECK_THROWS_WITH_AS(lift({{"gain", 1}, {"heights", heights}, {"places", places}}),
                           doctest::Contains("release"), ArgumentError);
      Floats expected(4 * stride, 1);
      for (std::size_t i = 0; i < 4; ++i) {
        expected[i * stride + 1] = 61 + 100 * static_cast<float>(2 * i + 1);
      }
      CHECK(read_buffer<float>(vertices) == expected);
    }
    GLint bound = 0;
    GLint start = 0;
    glGetIntegeri_v(GL_UNIFORM_BUFFER_BINDING, 0, &bound);
    glGetIntegeri_v(GL_UNIFORM_BUFFER_START, 0, &start);
    CHECK((bound == static_cast<GLint>(settings) && start == 256 &&
           gl_integer(GL_UNIFORM_BUFFER_BINDING) == bound));
    CHECK(gl_integer(GL_TEXTURE_BINDING_2D) == static_cast<GLint>(texture));
  });
}

}  // namespace
}  // namespace runnel::test
