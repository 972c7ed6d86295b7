// Each kind of declaration gets the right numbers.

#include <cstring>
#include <runnel/image.hpp>

#include "runtime/ir/ir.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/backends/gl/raw/raw.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

TEST_CASE("a fragment shader takes samplers, uniforms and outputs by name" * kOldestGl) {
  const Shader shader = fragment(R"(#version 330 core
    uniform sampler2D x, y;
    uniform float a = 0.5, unused;
    in vec2 uv;
    out float sum;
    layout(location = 3) out ivec2 place;
    out vec4 never_written;
    void main() {
      vec4 sample = texture(x, uv);
      sum = a * sample.x + texelFetch(y, ivec2(gl_FragCoord.xy), 0).x;
      place = ivec2(gl_FragCoord.xy);
    })");
  for_each_gl([&](const Device& device) {
    for (const Shape& shape : {Shape(1), Shape(7), Shape(3, 5), Shape(8, 132), Shape(37, 61)}) {
      const auto sum = device.stream<float>(shape);
      const auto place = device.stream<int2>(shape);
      const auto x = device.upload(counting(sum.size(), 100000), shape);
      const auto y = device.upload(counting(sum.size()), shape);
      for (const float a : {2.0F, 0.5F}) {
        if (a == 2) {
          shader({{"place", place}, {"y", y}, {"a", 2}, {"x", x}, {"sum", sum}});
        } else {
          shader({{"x", x}, {"y", y}, {"sum", sum}, {"place", place}, {"unused", 1.0}});
        }
        std::vector<float> sums;
        std::vector<int2> places;
        for (int i = 0, width = static_cast<int>(shape[shape.rank() - 1]); i < static_cast<int>(sum.size());
             ++i) {
          sums.push_back(a * static_cast<float>(100000 + i) + static_cast<float>(i));
          places.push_back({i % width, i / width});
        }
        CHECK(sum.to_vector() == sums);
        CHECK((place.to_vector() == places));
      }
    }
  });
}

TEST_CASE("uniforms may be vectors, matrices, arrays, structs and blocks" * kOldestGl) {
  const Shader shader = fragment(R"(
    struct Light { vec3 colour; float gain[2]; };
    uniform Light lights[2];
    uniform mat2x3 turn;
    uniform bool on;
    layout(binding = 9) uniform Settings { float weights[3]; layout(row_major) mat2 skew; bool flip; } settings;
    uniform More { uvec2 steps; };
    out vec4 r;
    void main() {
      r = vec4(lights[1].colour.y * lights[0].gain[1], turn[1].x, settings.weights[2] + settings.skew[0].y,
               on && settings.flip ? float(steps.y) : 0.0);
    })");
  for_each_gl([&](const Device& device) {
    const auto r = device.stream<float4>({1});
    shader({{"lights[0].colour", float3{}},
            {"lights[0].gain", float2{1, 3}},
            {"lights[1].colour", float3{4, 5, 6}},
            {"lights[1].gain", std::array{0, 0}},
            {"turn", counting(6)},
            {"on", true},
            {"weights", std::array{10.0, 20.0, 30.0}},
            {"Settings.skew", float4{1, 2, 3, 4}},
            {"settings.flip", true},
            {"steps", uint2{7, 8}},
            {"r", r}});
    CHECK((r.to_vector()[0] == float4{15, 3, 32, 8}));
  });
}

TEST_CASE("what the driver optimises away, or sizes by its value, can still be given") {
  const Shader shader = fragment(R"(
    uniform float dead, w[] = float[](1.0, 2.0, 3.0), tail[4]; uniform int i; uniform sampler2D idle;
    uniform Idle { float lost; };
    out float r;
    void main() { float unread = dead + lost + texture(idle, vec2(0)).x; r = w[i] + tail[1]; })");
  for (const Shaders form : {Shaders::kGlsl, Shaders::kSpirv}) {
    if (form == Shaders::kSpirv && !offers(plain_gl(), "spirv")) {
      continue;
    }
    const Device device = Device::open({.backend = Backend::kFragment, .shaders = form});
    const auto r = device.stream<float>({1});
    shader({{"dead", 1}, {"lost", 1}, {"tail", counting(4, 10)}, {"i", 2}, {"idle", r}, {"r", r}});
    CHECK(r.to_vector()[0] == 14);
  }
}

TEST_CASE("an output need not be the first") {
  const auto r = plain_gl().stream<float>({2});
  fragment("layout(location = 2) out float r; void main() { r = gl_FragCoord.x; }")({{"r", r}});
  CHECK(r.to_vector() == counting(2, 0.5F));
}

/// Bytes that every kind of texture keeps: no NaN or denormal, and no snorm below -1.
std::vector<unsigned char> plain_bytes(std::size_t count, std::uint64_t seed) {
  return random_values<unsigned char>(count, seed, 0x10, 0x6F);
}

std::vector<unsigned char> stream_bytes(const AnyStream& stream) {
  std::vector<unsigned char> bytes(stream.size() * stream.type().size);
  stream.download_bytes(bytes.data());
  return bytes;
}

/// Copies a stream, whole and then between views, with a shader whose parameters are `from` and `to`.
void check_copies(const Device& device, const Shader& shader, const ElementType& type) {
  INFO(to_string(type));
  const AnyStream from = device.stream(type, {5, 11});
  const AnyStream to = device.stream(type, {5, 11});
  std::vector<unsigned char> bytes = plain_bytes(from.size() * type.size, type.size);
  from.upload_bytes(bytes.data());
  shader({{"from", from}, {"to", to}});
  shader({{"from", from.view({0, 2}, {2, 9})}, {"to", to.view({3, 1}, {5, 8})}});
  for (std::size_t row = 0; row < 2; ++row) {
    std::memcpy(&bytes[((row + 3) * 11 + 1) * type.size], &bytes[(row * 11 + 2) * type.size],
                std::size_t{7} * type.size);
  }
  CHECK(stream_bytes(to) == bytes);
}

void check_texture_copies(const Device& device, Scalar scalar, int width) {
  const ir::Type kind = ir::value_type(scalar);
  const std::string prefix = kind == ir::Type::kFloat ? "" : kind == ir::Type::kInt ? "i" : "u";
  const std::string single = prefix.empty() ? "float" : prefix == "i" ? "int" : "uint";
  const std::string type = width == 1 ? single : prefix + "vec" + std::to_string(width);
  const Shader shader = fragment(
      "uniform S from; out T to; void main() { to = T(texelFetch(from, ivec2(gl_FragCoord.xy), 0)); }",
      {.defines = {"S=" + prefix + "sampler2D", "T=" + type}});
  check_copies(device, shader, ElementType::vector(scalar, width));
}

TEST_CASE("narrow and three-channel streams are textures of their own format") {
  for (const Api api : {Api::kGl, Api::kGles}) {
    if (!can_test(api)) {
      continue;
    }
    const Device device = Device::open({.backend = Backend::kFragment, .api = api});
    check_texture_copies(device, Scalar::kHalf, 3);
    check_texture_copies(device, Scalar::kUnorm8, 1);
    check_texture_copies(device, Scalar::kInt16, 2);
  }
}

TEST_CASE("every format of texture keeps its numbers" * kLong) {
  for_each_gl([](const Device& device) {
    using enum Scalar;
    for (const Scalar scalar : {kFloat, kHalf, kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kUnorm8,
                                kSnorm8, kUnorm16, kSnorm16}) {
      for (int width = 1; width <= 4 && (!is_gles(device) || scalar <= kUnorm8); ++width) {
        check_texture_copies(device, scalar, width);
      }
    }
  });
}

TEST_CASE("buffers get the padding that their layout asks for") {
  const char* source = R"(
    layout(local_size_x = 16) in;
    struct Body { vec3 place; float mass; vec2 spin; };
    struct Five { float parts[5]; };
    layout(LAYOUT) readonly buffer From { T from[]; };
    layout(binding = 0) buffer To { T data[]; } to;
    void main() { if (gl_GlobalInvocationID.x < uint(to.data.length())) to.data[gl_GlobalInvocationID.x] = from[gl_GlobalInvocationID.x]; })";
  const auto floats = [](std::uint32_t count) {
    ElementType type{.components = {}, .size = 4 * count};
    for (std::uint32_t at = 0; at < type.size; at += 4) {
      type.components.push_back({Scalar::kFloat, at});
    }
    return type;
  };
  const auto copy = [&](const std::string& type, const std::string& layout) {
    return compute(source, {.defines = {"T=" + type, "LAYOUT=" + layout}});
  };
  for (const DeviceOptions& options : {DeviceOptions{.backend = Backend::kCompute},
                                       DeviceOptions{.backend = Backend::kFragment, .api = Api::kGles}}) {
    const std::optional<Device> opened = open_or_skip_part(options);
    if (!opened) {
      continue;
    }
    const Device& device = *opened;
    check_copies(device, copy("float", "std140"), floats(1));
    check_copies(device, copy(is_gles(device) ? "vec3" : "Five", "std430"), floats(is_gles(device) ? 3 : 5));
    check_copies(device, copy("Body", "std430"), floats(6));
    if (offers(device, "double")) {
      check_copies(device, copy("double", "std430"), ElementType::vector(Scalar::kDouble));
    }
  }
}

TEST_CASE("each member of a storage block is a stream, and an open array has its stream's length") {
  const Shader shader = compute(R"(#version 310 es
    layout(local_size_x = 64) in;
    buffer Work { uint count; ivec2 table[2]; int values[]; };
    buffer Length { int length_seen; };
    void main() {
      int i = int(gl_GlobalInvocationID.x);
      length_seen = values.length();
      if (i < values.length() && values[i] % 2 == 0) { atomicAdd(count, 1u); values[i] += table[1].x; }
    })");
  for_each_gl_with_compute([&](const Device& device) {
    for (const int length : {1, 63, 1001}) {
      std::vector<int> values(length);
      std::iota(values.begin(), values.end(), 0);
      const auto stream = device.upload(values);
      const auto count = device.upload(std::vector<unsigned>{10});
      const auto seen = device.stream<int>({1});
      shader.over({length})({{"count", count},
                             {"table", device.upload(std::vector<int2>{{1, 2}, {30, 4}})},
                             {"values", stream},
                             {"Length", seen}});
      for (int& value : values) {
        value += value % 2 == 0 ? 30 : 0;
      }
      CHECK(stream.to_vector() == values);
      CHECK(count.to_vector()[0] == 10 + (length + 1) / 2);
      CHECK(seen.to_vector()[0] == length);
    }
  });
}

TEST_CASE("images of three axes keep the elements that a shader leaves alone") {
  const Shader shader = compute(R"(
    layout(local_size_x = 2, local_size_y = 2, local_size_z = 2) in;
    layout(r32f) uniform image3D volume;
    uniform sampler2DArray layers[2];
    void main() {
      ivec3 at = ivec3(gl_GlobalInvocationID);
      if (at.x == 1 && all(lessThan(at, imageSize(volume)))) imageStore(volume, at, imageLoad(volume, at) + texelFetch(layers[1], at, 0));
    })");
  for_each_gl_with_compute([&](const Device& device) {
    const auto volume = device.upload(counting(105), {3, 5, 7});
    const auto added = device.upload(counting(105, 1000), {3, 5, 7});
    shader({{"volume", volume}, {"layers[0]", volume}, {"layers[1]", added}});
    std::vector<float> expected = counting(105);
    for (std::size_t i = 1; i < expected.size(); i += 7) {
      expected[i] = 2 * expected[i] + 1000;
    }
    CHECK(volume.to_vector() == expected);
  });
}

TEST_CASE("desktop textures may be lines, rectangles and buffers, and a fragment shader may only store") {
  const Shader shader = fragment(R"(
    uniform sampler1D line; uniform sampler2DRect rectangle; uniform samplerBuffer list;
    layout(r32f) uniform imageBuffer stored;
    writeonly uniform image1D sizes;
    void main() {
      int x = int(gl_FragCoord.x);
      imageStore(stored, x, texelFetch(line, x, 0) + texture(rectangle, gl_FragCoord.xy) * 10.0 + texelFetch(list, x) * 100.0);
      imageStore(sizes, x, vec4(textureSize(list)));
    })");
  const Device device = plain_gl();
  if (!offers(device, "scatter")) {
    return;
  }
  const auto x = device.upload(counting(3, 1));
  const auto stored = device.stream<float>({3});
  const auto sizes = device.stream<float>({3});
  shader({{"line", x}, {"rectangle", x}, {"list", x}, {"stored", stored}, {"sizes", sizes}});
  CHECK(stored.to_vector() == std::vector<float>{111, 222, 333});
  CHECK(sizes.to_vector() == std::vector<float>{3, 3, 3});
}

TEST_CASE("a shader sees an image's channels in order, and its colours linear") {
  const Shader shader =
      fragment("uniform sampler2D x; out vec4 r; void main() { r = texelFetch(x, ivec2(0), 0); }");
  const Device device = plain_gl();
  const Image curved(device, {ChannelOrder::kBgra, Scalar::kUnorm8, true}, {1});
  const Image linear(device, {ChannelOrder::kArgb, Scalar::kUnorm8}, {1});
  curved.upload(std::array<unsigned char, 4>{0, 188, 255, 51});
  shader({{"x", curved}, {"r", linear}});
  CHECK(stream_bytes(linear.stream()) == std::vector<unsigned char>{51, 255, 128, 0});
  CHECK_THROWS_AS(shader({{"x", curved}, {"r", linear.read_only()}}), ArgumentError);
}

TEST_CASE("a sampler filters and wraps as its argument says") {
  const Shader shader = fragment(R"(
    uniform sampler2D a, b; uniform float at; out vec4 r;
    void main() { r = vec4(texture(a, vec2(at, 0.5)).x, texture(b, vec2(at, 0.5)).xzw); })");
  using enum ShaderSampling::Edge;
  for_each_gl([&](const Device& device) {
    const auto x = device.upload(std::vector<float3>{{0, 0, 1}, {8, 0, 1}, {16, 0, 1}, {24, 0, 1}});
    const auto r = device.stream<float4>({1});
    shader({{"a", x, {.linear = true}}, {"b", x}, {"at", 0.4375}, {"r", r}});
    if (open_gl({.api = is_gles(device) ? Api::kGles : Api::kGl})->caps().features.float_filtering) {
      CHECK((r.to_vector()[0] == float4{10, 8, 1, 1}));
    } else {
      skip_part("the driver cannot filter 32-bit floats");
      CHECK_THROWS_WITH_AS(device.finish(), doctest::Contains("cannot filter"), LaunchError);
    }
    shader({{"a", x, {.edge = kRepeat}}, {"b", x, {.edge = kMirror}}, {"at", 1.3}, {"r", r}});
    CHECK((r.to_vector()[0] == float4{8, 16, 1, 1}));
    shader({{"a", x}, {"b", x}, {"at", 1.3}, {"r", r}});
    CHECK((r.to_vector()[0] == float4{24, 24, 1, 1}));
  });
}

}  // namespace
}  // namespace runnel::test
