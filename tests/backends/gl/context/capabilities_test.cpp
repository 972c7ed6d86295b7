#include <cstdlib>
#include <string>

#include "backends/gl/context/functions.hpp"
#include "backends/gl/context/quirks.hpp"
#include "backends/gl/raw/texture.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/backends/gl/context/generous_context.hpp"

using namespace runnel;
using namespace runnel::gl;

TEST_CASE("an old context gets only the features of its version") {
  const gl::Capabilities gl33 = read_capabilities(Api::kGl, GenerousContext(33), {});
  CHECK(gl33.glsl_header == "#version 330 core\n");
  CHECK_FALSE((gl33.features.compute || gl33.features.fp64 || gl33.features.spirv));
  CHECK(gl33.has(Storage::kBuffer));
  CHECK(gl33.limits.buffer_bytes == 16 << 20);

  const gl::Capabilities es30 = read_capabilities(Api::kGles, GenerousContext(30), {});
  CHECK(es30.glsl_header == "#version 300 es\n");
  CHECK_FALSE((es30.has(Storage::kBuffer) || es30.has(Storage::kRect) || es30.features.precise));
  CHECK(es30.limits.buffer_bytes >= 1 << 30);  // Transfers still go through buffers.

  CHECK_THROWS_WITH_AS(static_cast<void>(read_capabilities(Api::kGl, GenerousContext(32), {})),
                       doctest::Contains("needs OpenGL 3.3"), DeviceError);
}

TEST_CASE("OpenGL ES 3.1 names the extensions that it uses") {
  CHECK(read_capabilities(Api::kGles, GenerousContext(31), {}).glsl_header ==
        "#version 310 es\n#extension GL_EXT_texture_buffer : require\n#extension GL_EXT_gpu_shader5 : "
        "require\n");
}

TEST_CASE("mimicked limits only ever lower") {
  const MimicLimits mimic{.texture_side = 4096, .buffer_bytes = 1000, .es31_minimum = true};
  const gl::Capabilities caps = read_capabilities(Api::kGles, GenerousContext(32), mimic);
  CHECK(caps.glsl_header == "#version 310 es\n");
  CHECK(caps.limits.texture_side == 2048);
  CHECK(caps.limits.buffer_bytes == 1000);
  CHECK(caps.limits.draw_buffers == 4);
  CHECK(caps.limits.storage_offset_alignment == 256);
  CHECK(caps.features.compute);
  CHECK_FALSE((caps.features.texture_buffers || caps.features.fragment_storage_blocks));
}

TEST_CASE("the limits of a whole program, and of a framebuffer, bound the others") {
  GenerousContext context(32);
  context.numbers = {{GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS, 32},
                     {GL_MAX_COMBINED_IMAGE_UNIFORMS, 4},
                     {GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES, 12},
                     {GL_MAX_FRAMEBUFFER_HEIGHT, 2048}};
  const Limits limits = read_capabilities(Api::kGles, context, {}).limits;
  CHECK(limits.texture_side == 2048);
  for (const StageLimits& stage : {limits.fragment, limits.compute}) {
    CHECK(stage.samplers == 31);
    CHECK(stage.images == 4);
    CHECK(stage.storage_blocks == 12);
  }
}

TEST_CASE("a raw shader's texture is refused where its version or its limits have none") {
  const auto fits = [](int version, GLenum target, const Coordinates& extents) {
    GenerousContext context(version);
    context.numbers = {{GL_MAX_3D_TEXTURE_SIZE, 256}, {GL_MAX_ARRAY_TEXTURE_LAYERS, 300}};
    return texture_obstacle(read_capabilities(Api::kGl, context, {}), ElementType::vector(Scalar::kFloat, 3),
                            target, extents)
        .empty();
  };
  CHECK(fits(40, GL_TEXTURE_BUFFER, {4, 1, 1, 1}));
  CHECK_FALSE(fits(33, GL_TEXTURE_BUFFER, {4, 1, 1, 1}));
  CHECK(fits(33, GL_TEXTURE_3D, {256, 256, 256, 1}));
  CHECK_FALSE(fits(33, GL_TEXTURE_3D, {257, 1, 1, 1}));
  CHECK(fits(33, GL_TEXTURE_2D_ARRAY, {400, 400, 300, 1}));
  CHECK_FALSE(fits(33, GL_TEXTURE_2D_ARRAY, {1, 1, 301, 1}));
}

TEST_CASE("quirks follow the renderer and its version") {
  const auto read = [](const char* renderer, const char* driver) {
    return read_capabilities(Api::kGl, GenerousContext(45, renderer, driver), {});
  };
  CHECK(read("ExampleGPU", "4.5").quirks.empty());
  CHECK_FALSE(read("ExampleGPU", "4.5").software);
  CHECK(read("zink (llvmpipe)", "4.6 Mesa 22.3.6").software);
  CHECK(read("zink (llvmpipe)", "4.6 Mesa 22.3.6").has(Quirk::kOneGibSlabs));
  CHECK(read("llvmpipe", "4.5 Mesa 22.3.6").has(Quirk::kLoopCap));
  CHECK_FALSE(read("llvmpipe", "4.6 Mesa 26.2.3").has(Quirk::kLoopCap));
}

// Guards the other runs of this suite, which would prove nothing if Mesa ignored their variables.
TEST_CASE("the context has the version that Mesa was told to give") {
  test::for_each_api({}, [](GlDriver& driver) {
    const char* told =
        std::getenv(driver.caps().gles() ? "MESA_GLES_VERSION_OVERRIDE" : "MESA_GL_VERSION_OVERRIDE");
    const bool is_mesa = driver.info().driver.find("Mesa") != std::string::npos;
    CHECK(driver.info().api.starts_with(api_name(driver.caps().api)));
    CHECK((told == nullptr || !is_mesa || driver.info().api.ends_with(told)));
  });
}
