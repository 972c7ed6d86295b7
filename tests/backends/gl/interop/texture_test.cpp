#include "tests/backends/gl/interop/application.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

using doctest::Contains;

constexpr int kColumns = 13;
constexpr int kRows = 6;

struct TextureFormat {
  GLenum internal;
  GLenum format;
  GLenum type;
  ElementType element;
  bool on_gles = true;
};

/// Reads one level of a texture without Runnel. OpenGL ES cannot, in general, so there it is wrapped anew.
Bytes texture_bytes(const AnyStream& like, GLuint texture, const gl::TexturePart& part,
                    const TextureFormat& format) {
  if (on_gles()) {
    return bytes_of(gl::wrap_texture(like.device(), like.type(), texture, part));
  }
  Bytes bytes(like.size() * like.type().size);
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glGetTexImage(part.target, part.level, format.format, format.type, bytes.data());
  return bytes;
}

void check_format(const Device& device, const TextureFormat& format, bool immutable) {
  CAPTURE(format.internal);
  CAPTURE(immutable);
  const std::size_t size = std::size_t{kColumns} * kRows * format.element.size;
  const GLuint texture = new_texture(GL_TEXTURE_2D);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
  if (immutable) {
    glTexStorage2D(GL_TEXTURE_2D, 1, format.internal, kColumns, kRows);
  } else {
    glTexImage2D(GL_TEXTURE_2D, 0, static_cast<GLint>(format.internal), kColumns, kRows, 0, format.format,
                 format.type, nullptr);
  }
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, kColumns, kRows, format.format, format.type,
                  patterned(size, 1).data());
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_SWIZZLE_R, GL_ONE);

  const AnyStream stream = gl::wrap_texture(device, format.element, texture);
  REQUIRE(stream.shape() == Shape{kRows, kColumns});
  const std::uint32_t bytes = format.element.size;
  CHECK(is_in_place(stream) ==
        (immutable && gl_since(43, 32) && (bytes == 16 || (!on_gles() && (bytes == 4 || bytes == 8)))));
  CHECK(bytes_of(stream) == patterned(size, 1));
  const AnyStream copy = device.stream(stream.type(), stream.shape());
  copy.copy_from(stream);
  CHECK(bytes_of(copy) == patterned(size, 1));

  const gl::TexturePart whole{.target = GL_TEXTURE_2D};
  stream.copy_from(stream_of(device, stream.type(), stream.shape(), patterned(size, 2)));
  gl::release(stream);
  CHECK(texture_bytes(stream, texture, whole, format) == patterned(size, 2));
  gl::acquire(stream);
  stream.upload_bytes(patterned(size, 3).data());
  gl::release(stream);
  CHECK(texture_bytes(stream, texture, whole, format) == patterned(size, 3));

  GLint filter = 0;
  GLint swizzle = 0;
  glGetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, &filter);
  glGetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_SWIZZLE_R, &swizzle);
  CHECK(filter == GL_NEAREST_MIPMAP_LINEAR);
  CHECK(swizzle == GL_ONE);
}

TEST_CASE("a wrapped texture of each usual format keeps every bit, both ways") {
  const TextureFormat formats[] = {
      {GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, element_type<unorm8x4>()},
      {GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, element_type<unorm8x4>()},
      {GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE, element_type<unorm8x3>()},
      {GL_R8, GL_RED, GL_UNSIGNED_BYTE, element_type<unorm8>()},
      {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT, element_type<half4>()},
      {GL_RGBA32F, GL_RGBA, GL_FLOAT, element_type<float4>()},
      {GL_R32F, GL_RED, GL_FLOAT, element_type<float>()},
      {GL_R32I, GL_RED_INTEGER, GL_INT, element_type<std::int32_t>()},
      {GL_RG16I, GL_RG_INTEGER, GL_SHORT, element_type<short2>()},
      {GL_RGBA8UI, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, element_type<uchar4>()},
      {GL_RGB10_A2, GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV, element_type<std::uint32_t>()},
      {GL_RG16_SNORM, GL_RG, GL_SHORT, element_type<snorm16x2>(), false},
      {GL_RGB32F, GL_RGB, GL_FLOAT, element_type<float3>(), false},
  };
  on_gl_and_gles([&](const Device& device) {
    for (const TextureFormat& format : formats) {
      for (const bool immutable : {false, true}) {
        if ((format.on_gles || !on_gles()) && (!immutable || gl_since(42, 30))) {
          check_format(device, format, immutable);
        }
      }
    }
  });
}

struct TargetCase {
  gl::TexturePart part;
  int dimensions;
  Shape shape;
  bool on_gles = true;
};

/// A texture of 8 x 4 x 3 texels at level 0, or as many of those axes as it has.
class LeveledTexture {
 public:
  LeveledTexture(const TargetCase& each, bool immutable)
      : each_(each),
        cube_(each.part.target == GL_TEXTURE_CUBE_MAP_NEGATIVE_Y),
        name(new_texture(cube_ ? GL_TEXTURE_CUBE_MAP : each.part.target)) {
    const GLenum target = each.part.target;
    const int levels = target == GL_TEXTURE_RECTANGLE ? 1 : 4;
    if (immutable && each.dimensions == 1) {
      glTexStorage1D(target, levels, GL_RGBA32F, 8);
    } else if (immutable && each.dimensions == 2) {
      glTexStorage2D(cube_ ? GL_TEXTURE_CUBE_MAP : target, levels, GL_RGBA32F, 8, size(0)[1]);
    } else if (immutable) {
      glTexStorage3D(target, levels, GL_RGBA32F, 8, 4, 3);
    }
    for (int level = 0; level < levels; ++level) {
      for (GLenum face = 0; face < (cube_ ? 6 : 1); ++face) {
        fill(cube_ ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + face : target, level, immutable);
      }
    }
  }

  [[nodiscard]] Floats first_values(GLenum target, int level) const {
    const auto [width, height, depth] = size(level);
    return steps(std::size_t{4} * width * height * depth,
                 static_cast<float>(target % 8 * 4000 + level * 1000));
  }

 private:
  [[nodiscard]] std::array<int, 3> size(int level) const {
    const GLenum target = each_.part.target;
    const int height = target == GL_TEXTURE_1D_ARRAY ? 4 : std::max((cube_ ? 8 : 4) >> level, 1);
    const int depth = target == GL_TEXTURE_3D ? std::max(3 >> level, 1) : 3;
    return {8 >> level, each_.dimensions > 1 ? height : 1, each_.dimensions > 2 ? depth : 1};
  }

  void fill(GLenum target, int level, bool immutable) const {
    const auto [width, height, depth] = size(level);
    const Floats values = first_values(target, level);
    if (each_.dimensions == 1) {
      immutable ? glTexSubImage1D(target, level, 0, width, GL_RGBA, GL_FLOAT, values.data())
                : glTexImage1D(target, level, GL_RGBA32F, width, 0, GL_RGBA, GL_FLOAT, values.data());
    } else if (each_.dimensions == 2) {
      immutable ? glTexSubImage2D(target, level, 0, 0, width, height, GL_RGBA, GL_FLOAT, values.data())
                : glTexImage2D(target, level, GL_RGBA32F, width, height, 0, GL_RGBA, GL_FLOAT, values.data());
    } else {
      immutable
          ? glTexSubImage3D(target, level, 0, 0, 0, width, height, depth, GL_RGBA, GL_FLOAT, values.data())
          : glTexImage3D(target, level, GL_RGBA32F, width, height, depth, 0, GL_RGBA, GL_FLOAT,
                         values.data());
    }
  }

  const TargetCase& each_;
  bool cube_;

 public:
  GLuint name;
};

void check_target(const Device& device, const TargetCase& each, bool immutable) {
  const gl::TexturePart& part = each.part;
  INFO("target ", part.target, ", level ", part.level, ", layer ", part.layer.value_or(-1), ", immutable ",
       immutable);
  const LeveledTexture texture(each, immutable);
  const auto stream = gl::wrap_texture<float4>(device, texture.name, part);
  REQUIRE(stream.shape() == each.shape);
  sharing_kernels()["twice4"](stream, stream);
  gl::release(stream);

  Floats expected = texture.first_values(part.target, part.level);
  for (float& value :
       std::span(expected).subspan(part.layer.value_or(0) * stream.size() * 4, stream.size() * 4)) {
    value *= 2;
  }
  const auto level_holds = [&](GLenum target, int level, const Floats& values) {
    if (on_gles()) {
      return floats_of(gl::wrap_texture<float4>(device, texture.name, {target, level})) == values;
    }
    Floats found(values.size());
    glGetTexImage(target, level, GL_RGBA, GL_FLOAT, found.data());
    return found == values;
  };
  CHECK(level_holds(part.target, part.level, expected));
  if (part.level > 0) {
    CHECK(level_holds(part.target, 0, texture.first_values(part.target, 0)));
  }
}

TEST_CASE("each target, level and layer of a texture is a stream of its own" * kOldestGl) {
  const TargetCase cases[] = {
      {{GL_TEXTURE_1D, 1}, 1, {4}, false},
      {{GL_TEXTURE_1D_ARRAY, 1, 2}, 2, {4}, false},
      {{GL_TEXTURE_2D, 1}, 2, {2, 4}},
      {{GL_TEXTURE_2D, 3}, 2, {1, 1}},
      {{GL_TEXTURE_RECTANGLE}, 2, {4, 8}, false},
      {{GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 1}, 2, {4, 4}},
      {{GL_TEXTURE_3D}, 3, {3, 4, 8}},
      {{GL_TEXTURE_3D, 0, 1}, 3, {4, 8}},
      {{GL_TEXTURE_2D_ARRAY, 1}, 3, {3, 2, 4}},
      {{GL_TEXTURE_2D_ARRAY, 1, 2}, 3, {2, 4}},
  };
  on_gl_and_gles([&](const Device& device) {
    for (const TargetCase& each : cases) {
      for (const bool immutable : {false, true}) {
        if ((each.on_gles || !on_gles()) && (!immutable || gl_since(42, 30))) {
          check_target(device, each, immutable);
        }
      }
    }
  });
}

TEST_CASE("a renderbuffer gives what was drawn, and takes what was computed" * kOldestGl) {
  on_gl_and_gles([](const Device& device) {
    const auto check = [&]<typename T>(GLenum format, T /*pixel*/) {
      CAPTURE(format);
      const GLuint renderbuffer = new_renderbuffer(format, 5, 3);
      new_framebuffer();
      glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
      const auto stream = gl::wrap_renderbuffer<T>(device, renderbuffer);
      for (const float red : {0.5F, 3.0F}) {
        gl::release(stream);
        const GLfloat color[] = {red, 2, 8, 1};
        glClearBufferfv(GL_COLOR, 0, color);
        gl::acquire(stream);
        stream.view({0, 0}, {1, 2}).fill(T{});
        gl::release(stream);
        std::vector<float4> pixels(15);
        glReadPixels(0, 0, 5, 3, GL_RGBA, GL_FLOAT, pixels.data());
        CHECK(pixels[1].x == 0);
        CHECK(pixels[2] == float4{red, 2, 8, 1});
        CHECK(pixels[14] == pixels[2]);
      }
    };
    check(GL_RGBA16F, half4{});
    check(GL_R11F_G11F_B10F, float3{});
  });
}

TEST_CASE("what cannot be wrapped is refused by name" * kOldestGl) {
  for (const Profile profile : {Profile::kCore, Profile::kEs}) {
    if (!can_test(profile)) {
      continue;
    }
    const Canvas canvas(8, 8, profile);
    const Device device = gl::borrow_context();
    const auto refused = [&](GLuint texture, const gl::TexturePart& part, const char* cause) {
      CHECK_THROWS_WITH_AS((void)gl::wrap_texture<float>(device, texture, part), Contains(cause),
                           ArgumentError);
    };
    const GLuint depth = new_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH_COMPONENT32F, 4, 4, 0, GL_DEPTH_COMPONENT, GL_FLOAT, nullptr);
    refused(depth, {}, "depth or stencil");
    const GLuint array = new_texture(GL_TEXTURE_2D_ARRAY);
    glTexImage3D(GL_TEXTURE_2D_ARRAY, 0, GL_R32F, 4, 4, 2, 0, GL_RED, GL_FLOAT, nullptr);
    refused(array, {}, "its target is not GL_TEXTURE_2D");
    refused(array, {GL_TEXTURE_2D_ARRAY, 0, 2}, "layer");
    refused(array, {GL_TEXTURE_2D_ARRAY, 1}, "storage at");
    refused(array, {GL_TEXTURE_2D_ARRAY, -1}, "storage at");
    refused(array, {GL_TEXTURE_CUBE_MAP}, "one face at a time");
    refused(array, {GL_TEXTURE_2D_MULTISAMPLE}, "multisampled");
    refused(array, {GL_BLEND}, "not a texture target");
    refused(array + 100, {}, "no texture of that name");
    const GLuint color = new_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 4, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
    refused(color, {}, "its pixels are unorm8x4");
    refused(color, {.layer = 0}, "only arrays");

    const auto stream = gl::wrap_texture<unorm8x4>(device, color);
    gl::release(stream);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 8, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
    CHECK_THROWS_WITH_AS(gl::acquire(stream), Contains("changed its size"), ArgumentError);

    for (const auto& [renderbuffer, cause] :
         {std::pair{new_renderbuffer(GL_RGBA8, 4, 4, gl_integer(GL_MAX_SAMPLES)), "multisampled"},
          {new_renderbuffer(GL_DEPTH24_STENCIL8, 4, 4), "depth or stencil"},
          {new_renderbuffer(GL_RGBA8, 0, 0), "no storage"},
          {0, "no renderbuffer"}}) {
      CHECK_THROWS_WITH_AS((void)gl::wrap_renderbuffer<unorm8x4>(device, renderbuffer), Contains(cause),
                           ArgumentError);
    }
    CHECK(glGetError() == GL_NO_ERROR);
  }
}

/// What a shader of the application's finds at one texel.
float4 sample_texel(GLuint texture, GLenum target, const char* position) {
  const std::string vertex =
      glsl_header() + "void main() { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1.0; }";
  const std::string fragment =
      glsl_header() + "uniform highp sampler" + (target == GL_TEXTURE_3D ? "3D" : "2D") +
      " source; out vec4 pixel; void main() { pixel = texelFetch(source, " + position + ", 0); }";
  glUseProgram(example::link_program(vertex.c_str(), fragment.c_str()));
  GLuint array = 0;
  glGenVertexArrays(1, &array);
  glBindVertexArray(array);
  new_framebuffer();
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER,
                            new_renderbuffer(GL_RGBA32F, 1, 1));
  glViewport(0, 0, 1, 1);
  glBindTexture(target, texture);
  glDrawArrays(GL_POINTS, 0, 1);
  float4 pixel;
  glReadPixels(0, 0, 1, 1, GL_RGBA, GL_FLOAT, &pixel);
  return pixel;
}

TEST_CASE("any stream is a texture, which follows its later values and goes with it" * kOldestGl) {
  on_gl_and_gles([](const Device& device) {
    auto stream = device.upload(steps(15), {3, 5});
    const GLuint texture = gl::as_texture(stream);
    CHECK(is_in_place(stream) == gl_since(43, kNever));
    CHECK(sample_texel(texture, GL_TEXTURE_2D, "ivec2(4, 1)").x == 9);
    sharing_kernels()["twice"](stream, stream);
    CHECK(gl::as_texture(stream) == texture);
    CHECK(sample_texel(texture, GL_TEXTURE_2D, "ivec2(4, 1)").x == 18);
    CHECK(sample_texel(gl::as_texture(stream.view({1, 1}, {3, 4})), GL_TEXTURE_2D, "ivec2(2, 1)").x == 26);

    const auto volume = device.stream<float3>({2, 3, 4});
    volume.upload_bytes(steps(72).data());
    CHECK(sample_texel(gl::as_texture(volume), GL_TEXTURE_3D, "ivec3(3, 0, 1)") == float4{45, 46, 47, 1});
    CHECK(sample_texel(gl::as_texture(volume, 0, {.first = 1}), GL_TEXTURE_3D, "ivec3(3, 0, 1)") ==
          float4{46, 47, 0, 1});
    CHECK_THROWS_AS((void)gl::as_texture(volume, GL_TEXTURE_2D), ShapeError);
    CHECK_THROWS_AS((void)gl::as_texture(volume, GL_TEXTURE_CUBE_MAP), ArgumentError);
    CHECK_THROWS_AS((void)gl::as_texture(device.stream<double>({2})), ArgumentError);
    CHECK_THROWS_WITH_AS((void)gl::as_texture(device.stream<float>({1 << 20})), Contains("exceeds"),
                         DeviceError);

    glBindTexture(GL_TEXTURE_2D, texture);
    stream = {};
    CHECK(glIsTexture(texture) == GL_TRUE);
    device.finish();
    CHECK(glIsTexture(texture) == GL_FALSE);
    CHECK(gl_integer(GL_TEXTURE_BINDING_2D) == 0);
  });
}

}  // namespace
}  // namespace runnel::test
