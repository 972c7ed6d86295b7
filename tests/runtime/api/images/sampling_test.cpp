#include <algorithm>
#include <runnel/gl.hpp>

#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/objects/slab.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/runtime/api/images/reference.hpp"
#include "tests/runtime/calls/mirror.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;
using namespace runnel::sampling;

namespace {

const Module& samplers() {
  static const Module module = compile(R"(
    kernel void rank1(image1d s, int3 flags, float4 at<>, out float4 r<>) { r = sample(s, at, flags); }
    kernel void rank2(image2d s, int3 flags, float4 at<>, out float4 r<>) { r = sample(s, at, flags); }
    kernel void rank3(image3d s, int3 flags, float4 at<>, out float4 r<>) { r = sample(s, at, flags); }

    kernel float4 tiled(image2d s, float2 at, int wrap) { return sample(s, at, LINEAR | wrap); }
    kernel void fixed_flags(image2d s, float4 at<>, out float4 plain<>, out float4 tiles<>, out float4 globe<>) {
      plain = sample(s, at.xy);
      tiles = tiled(s, at.xy, MIRROR);
      globe = sample(s, at.xy, int2(LINEAR | REPEAT, NEAREST | BORDER | PIXELS));
    }

    kernel void labels(uimage1d s, int g[], float at<>, out int2 r<>) {
      r = int2(sample(s, at, REPEAT | PIXELS).r, sample(g, at, BORDER | PIXELS));
    }
    kernel void table(float g[], float at<>, out float r<>) { r = sample(g, at, LINEAR | PIXELS); }
  )");
  return module;
}

std::vector<float4> random_pixels(Random& random, std::int64_t count) {
  std::vector<float4> pixels(count);
  for (float4& pixel : pixels) {
    pixel = {random.between(0.0F, 1.0F), random.between(0.0F, 1.0F), random.between(0.0F, 1.0F),
             random.between(0.0F, 1.0F)};
  }
  return pixels;
}

/// Multiples of 1/256, so that scaling them is exact and each has one nearest pixel.
std::vector<float4> random_positions(Random& random, int reach) {
  std::vector<float4> positions(128);
  const auto any = [&] { return static_cast<float>(random.between(-256 * reach, 256 * reach)) / 256; };
  std::ranges::generate(positions, [&] { return float4{any(), any(), any(), 0}; });
  positions[0] = {0, 0, 0, 0};
  positions[1] = {1, 1, 1, 0};
  positions[2] = {-1, 2, 0.5F, 0};
  return positions;
}

void check_samples(const Stream<float4>& results, const std::vector<float4>& pixels, const Shape& shape,
                   const std::vector<float4>& positions, const std::array<int, 3>& flags) {
  const std::vector<float4> found = results.to_vector();
  double worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const float4& at = positions[i];
    worst = std::max(worst, distance(found[i], reference_sample(pixels, shape, {at.x, at.y, at.z}, flags)));
  }
  INFO(to_string(shape), " with flags ", flags[0], ", ", flags[1], ", ", flags[2]);
  CHECK(worst < 1e-6);
}

void check_every_flag(const Device& device, Random& random, const Shape& shape, int margin) {
  Shape outer = shape;
  Index begin = shape;
  Index end = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    outer[axis] += 2 * margin;
    begin[axis] = margin;
    end[axis] += margin;
  }
  const Image image = Image(device.upload(random_pixels(random, count_of(outer)), outer)).view(begin, end);
  const std::vector<float4> pixels = Stream<float4>(image.stream()).to_vector();
  const auto results = device.stream<float4>({128});
  for (const int filter : {kNearest, kLinear}) {
    for (const int wrap : {kClamp, kRepeat, kMirror, kBorder}) {
      for (const int unit : {0, kPixels}) {
        const int other = random.pick(std::array{kNearest, kLinear}) | unit |
                          random.pick(std::array{kClamp, kRepeat, kMirror, kBorder});
        const std::array flags{filter | wrap | unit, other, filter | wrap | unit};
        const std::vector<float4> positions = random_positions(random, unit == 0 ? 2 : 20);
        samplers()["rank" + std::to_string(shape.rank())](image, flags, device.upload(positions), results);
        check_samples(results, pixels, shape, positions, flags);
      }
    }
  }
}

/// What the driver's own sampler gives for an 8-bit texture.
std::vector<float4> sample_in_gl(gl::GlDriver& driver, const std::vector<std::uint8_t>& bytes,
                                 const Shape& shape, bool srgb, int flags,
                                 const std::vector<float4>& positions) {
  gl::State& state = driver.state();
  const gl::Functions& api = state.gl();
  const GLenum target = shape.rank() == 2 ? GL_TEXTURE_2D : GL_TEXTURE_3D;
  const auto size = [&](int axis) { return static_cast<GLsizei>(shape[shape.rank() - 1 - axis]); };
  const GLint format = srgb ? GL_SRGB8_ALPHA8 : GL_RGBA8;
  GLuint texture = 0;
  api.GenTextures(1, &texture);
  state.bindings.bind_texture(0, target, texture);
  api.PixelStorei(GL_UNPACK_ROW_LENGTH, 0);
  if (shape.rank() == 2) {
    api.TexImage2D(target, 0, format, size(0), size(1), 0, GL_RGBA, GL_UNSIGNED_BYTE, bytes.data());
  } else {
    api.TexImage3D(target, 0, format, size(0), size(1), size(2), 0, GL_RGBA, GL_UNSIGNED_BYTE, bytes.data());
  }
  for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER}) {
    api.TexParameteri(target, filter, (flags & kLinear) != 0 ? GL_LINEAR : GL_NEAREST);
  }
  const GLint wrap =
      (flags & kRepeat) != 0 ? GL_REPEAT : ((flags & kMirror) != 0 ? GL_MIRRORED_REPEAT : GL_CLAMP_TO_EDGE);
  for (const GLenum axis : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R}) {
    api.TexParameteri(target, axis, wrap);
  }

  const std::string rank = std::to_string(shape.rank());
  const gl::LinkedProgram program(state, shader::Stage::kFragment,
                                  driver.caps().glsl_header + "uniform highp sampler" + rank +
                                      "D source; uniform highp vec4 at[128];\n"
                                      "out highp uvec4 bits;\n"
                                      "void main() { bits = floatBitsToUint(textureLod(source, vec" +
                                      rank + "(at[int(gl_FragCoord.x)]), 0.0)); }\n",
                                  Shaders::kGlsl);
  const Rect row{0, 0, 128, 1};
  gl::GlSlab results(state, {Storage::k2d, sizeof(float4), row.width, 1});
  state.bindings.use_program(program.name());
  api.Uniform4fv(api.GetUniformLocation(program.name(), "at"), row.width, &positions[0].x);
  gl::GlSlab::bind_targets(std::array{&results});
  state.draw(row);
  std::vector<float4> found(row.width);
  results.download(row, reinterpret_cast<std::byte*>(found.data()), sizeof(float4) * row.width);
  state.names.delete_texture(texture);
  return found;
}

}  // namespace

TEST_CASE("sampling in 2D agrees with the double-precision reference on every setup" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random& random) {
    check_every_flag(device, random, {37, 33}, 1);
  });
}

TEST_CASE("sampling agrees with the reference at every rank, down to one pixel") {
  Random random(5);
  for (const Device& device : test_devices()) {
    INFO(label(device));
    for (const Shape& shape : {Shape{1}, Shape{7}, Shape{1, 1}, Shape{3, 5, 6}}) {
      check_every_flag(device, random, shape, 0);
    }
  }
}

TEST_CASE("constant flags mean the same, also through a sub-kernel") {
  Random random(6);
  const Shape shape{5, 12};
  const std::vector<float4> pixels = random_pixels(random, count_of(shape));
  const std::vector<float4> positions = random_positions(random, 6);
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<float4> results[] = {device.stream<float4>({128}), device.stream<float4>({128}),
                                      device.stream<float4>({128})};
    samplers()["fixed_flags"](device.upload(pixels, shape), device.upload(positions), results[0], results[1],
                              results[2]);
    check_samples(results[0], pixels, shape, positions, {0, 0});
    check_samples(results[1], pixels, shape, positions, {kLinear | kMirror, kLinear | kMirror});
    check_samples(results[2], pixels, shape, positions, {kLinear | kRepeat, kBorder | kPixels});
  }
}

TEST_CASE("integers are sampled exactly, and far positions are safe") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const auto found = device.stream<int2>({6});
    samplers()["labels"](device.upload(std::vector<std::uint16_t>{7, 8, 65535}),
                         device.upload(std::vector{-5, INT32_MAX}),
                         device.upload(std::vector{-0.1F, 0.0F, 1.9F, 2.0F, 3000001.5F, -3000001.5F}), found);
    CHECK(found.to_vector() ==
          std::vector<int2>{{65535, 0}, {7, -5}, {8, INT32_MAX}, {65535, 0}, {8, 0}, {8, 0}});
    const auto filtered = device.stream<float>({6});
    samplers()["table"](device.upload(std::vector{10.0F, 20.0F, 40.0F}),
                        device.upload(std::vector{1.5F, 2.0F, INFINITY, -INFINITY, 1e30F, NAN}), filtered);
    CHECK(filtered.to_vector() == std::vector<float>{20, 30, 40, 10, 40, 10});
  }
}

TEST_CASE("sampling agrees with the driver's own samplers") {
  Random random(7);
  const Device device = test_devices().front();
  const auto results = device.stream<float4>({128});
  for (const Shape& shape : {Shape{5, 7}, Shape{3, 4, 5}}) {
    const std::vector<std::uint8_t> bytes = random_values<std::uint8_t>(4 * count_of(shape), 8);
    std::vector<float4> positions = random_positions(random, 2);
    for (float4& at : positions) {  // Away from the edges between pixels, where drivers may round either way.
      at = {at.x + 0.002F, at.y + 0.002F, at.z + 0.002F, 0};
    }
    const bool srgb = shape.rank() == 2;
    const Image image(device, {.srgb = srgb}, shape);
    image.upload(bytes);
    for_each_api({}, [&](gl::GlDriver& driver) {
      for (const int flags : {kNearest | kClamp, kNearest | kRepeat, kNearest | kMirror, kLinear | kClamp,
                              kLinear | kRepeat, kLinear | kMirror}) {
        samplers()["rank" + std::to_string(shape.rank())](image, int3{flags, flags, flags},
                                                          device.upload(positions), results);
        const std::vector<float4> ours = results.to_vector();
        const std::vector<float4> theirs = sample_in_gl(driver, bytes, shape, srgb, flags, positions);
        double worst = 0;
        for (std::size_t i = 0; i < ours.size(); ++i) {
          worst = std::max(worst, distance(theirs[i], {ours[i].x, ours[i].y, ours[i].z, ours[i].w}));
        }
        INFO(to_string(shape), " with flags ", flags);
        // Drivers filter with 8-bit weights, and approximate the sRGB curve.
        CHECK(worst < ((flags & kLinear) != 0 || srgb ? 0.03 : 1e-6));
      }
    });
  }
}

TEST_CASE("a wrapped sRGB texture is sampled as its image's format says") {
  for_each_api({}, [](gl::GlDriver& application) {
    if (!application.caps().features.texture_storage) {
      return skip_part("immutable textures need OpenGL 4.2");
    }
    const gl::Functions& api = application.state().gl();
    constexpr std::uint8_t kBytes[] = {0, 128, 255, 51, 255, 128, 0, 153};
    GLuint texture = 0;
    api.GenTextures(1, &texture);
    api.BindTexture(GL_TEXTURE_2D, texture);
    api.TexStorage2D(GL_TEXTURE_2D, 1, GL_SRGB8_ALPHA8, 2, 1);
    api.TexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 2, 1, GL_RGBA, GL_UNSIGNED_BYTE, kBytes);

    const Device device = gl::borrow_context();
    const Stream<unorm8x4> stored = gl::wrap_texture<unorm8x4>(device, texture);
    const auto middle = device.upload(std::vector{float4{0.5F, 0.5F, 0, 0}});
    const auto result = device.stream<float4>({1});
    for (const bool srgb : {false, true}) {
      samplers()["rank2"](Image(stored, {.srgb = srgb}), int3{kLinear, kLinear, 0}, middle, result);
      CHECK(distance(result.to_vector()[0], {0.5, srgb ? decode_srgb(128 / 255.0) : 128 / 255.0, 0.5, 0.4}) <
            2e-6);
    }
    gl::release(stored);
    CHECK_THROWS_WITH_AS((void)map_read(stored), doctest::Contains("released"), ArgumentError);
  });
}
