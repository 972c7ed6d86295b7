#include <algorithm>
#include <runnel/mapping.hpp>
#include <runnel/shader.hpp>

#include "tests/backends/gl/interop/application.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

using doctest::Contains;

struct Particle {
  float3 position;
  std::uint16_t age;
  uchar2 flags;
  float2 size;
};

struct BufferCase {
  const char* why;
  ElementType type;
  Shape shape;
  std::size_t offset = 0;
  std::size_t stride = 0;
  std::size_t bytes_after = 21;
};

void check_wrapped_buffer(const Device& device, const BufferCase& each) {
  INFO(std::string(each.why));
  const std::size_t size = each.type.size;
  const std::size_t stride = std::max(each.stride, size);
  const std::size_t count = device.stream(each.type, each.shape).size();
  Bytes expected = patterned(each.offset + (count - 1) * stride + size + each.bytes_after, 1);
  const GLuint buffer = new_buffer(expected);
  const AnyStream stream = gl::wrap_buffer(device, each.type, buffer, each.shape, each.offset, each.stride);

  Bytes elements(count * size);
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(&elements[i * size], &expected[each.offset + i * stride], size);
  }
  CHECK(bytes_of(stream) == elements);

  elements = patterned(count * size, 2);
  stream.copy_from(stream_of(device, each.type, each.shape, elements));
  gl::release(stream);
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(&expected[each.offset + i * stride], &elements[i * size], size);
  }
  CHECK(read_buffer(buffer) == expected);
}

TEST_CASE("a wrapped buffer reads and writes its elements and no other byte") {
  const BufferCase cases[] = {
      {"whole texels", element_type<float>(), {4096}},
      {"a last texel that would pass the end", element_type<float>(), {1001}},
      {"rows that do not fill texels", element_type<float>(), {7, 6}},
      {"an offset that GL can bind", element_type<float4>(), {300}, 256},
      {"an offset that it cannot", element_type<float4>(), {300}, 5},
      {"three floats, densely", element_type<float3>(), {3, 4, 5}},
      {"three floats of four", element_type<float3>(), {100}, 0, 16},
      {"one attribute of a vertex", element_type<float2>(), {9, 11}, 12, 28},
      {"the last attribute, up to the very end", element_type<float2>(), {9, 11}, 12, 20, 0},
      {"bytes that share their words", element_type<uchar3>(), {50}, 517, 6},
      {"an odd stride", element_type<ushort2>(), {77}, 1, 7},
      {"a struct wider than a texel", element_type<Particle>(), {50}, 8, 40},
  };
  on_gl_and_gles([&](const Device& device) {
    for (const BufferCase& each : cases) {
      check_wrapped_buffer(device, each);
    }
  });
}

TEST_CASE("a wrapped buffer may span several slabs") {
  for_each_context({Profile::kCore}, {.limits = "texture=16,buffer=4096"}, [](const Device& device) {
    check_wrapped_buffer(device, {"in place", element_type<float4>(), {700}, 256});
    check_wrapped_buffer(device, {"through a copy", element_type<float2>(), {700}, 4, 12});
  });
}

TEST_CASE("a kernel reads the far end of a long buffer" * kSoftpipe) {
  in_context(Profile::kCore, {.backend = Backend::kFragment}, [](const Device& device) {
    constexpr std::int64_t kTexels = 40'000;  // Past where softpipe's texture buffers repeat.
    const auto wrapped = gl::wrap_buffer<float4>(device, new_buffer(steps(4 * kTexels)), {kTexels});
    const auto doubled = device.stream<float4>({kTexels});
    sharing_kernels()["twice4"](wrapped, doubled);
    CHECK(floats_of(doubled) == steps(4 * kTexels, 0, 2));
  });
}

TEST_CASE("kernels of every kind work on a wrapped buffer, in place or interleaved") {
  const Module& module = sharing_kernels();
  for_each_context({Profile::kCore, Profile::kEs}, {}, [&](const Device& device) {
    for (const std::size_t step : {1, 3}) {
      CAPTURE(step);
      const GLuint buffer = new_buffer(Floats(8 * step, -1));
      const auto wrapped = gl::wrap_buffer<float>(device, buffer, {8}, 0, step * sizeof(float));
      CHECK(is_in_place(wrapped) == (step == 1));
      const auto held = [&] {
        gl::release(wrapped);
        const Floats all = read_buffer<float>(buffer);
        gl::acquire(wrapped);
        Floats own;
        for (std::size_t i = 0; i < all.size(); i += step) {
          own.push_back(all[i]);
        }
        return own;
      };
      wrapped.upload(steps(8));
      module["twice"](wrapped, wrapped);
      module["twice"](wrapped.view({1}, {3}), wrapped.view({5}, {7}));
      CHECK(held() == Floats{0, 2, 4, 6, 8, 4, 8, 14});
      float total = 0;
      module["sum"](wrapped, total);
      CHECK(total == 46);

      const auto pairs = device.stream<float2>({8});
      module["both"](device.upload(steps(8)), wrapped, pairs);
      wrapped.view({3}, {5}).upload_async(Floats{0, 0});
      CHECK(held() == Floats{1, 2, 3, 0, 0, 6, 7, 8});
      CHECK(pairs.to_vector()[7] == float2{7, -7});
      if (can_test_compute()) {
        module["reverse"](7, wrapped, wrapped);
        module["reverse"](1, device.upload(Floats{20, 30}), wrapped.view({0}, {2}));
        CHECK(held() == Floats{30, 20, 6, 0, 0, 3, 2, 1});
      }

      gl::release(wrapped);
      const Floats replaced(8 * step, 5);
      glBufferData(GL_ARRAY_BUFFER, static_cast<GLsizeiptr>(replaced.size() * sizeof(float)), replaced.data(),
                   GL_STREAM_DRAW);
      gl::acquire(wrapped);
      module["twice"](wrapped, wrapped);
      CHECK(held() == Floats(8, 10));
    }
  });
}

TEST_CASE("acquire follows a name to the new buffer or texture that has taken it") {
  // Only in this profile may an application choose its names.
  for_each_context({Profile::kCompatibility}, {}, [](const Device& device) {
    constexpr GLuint kName = 1000;
    const auto make_objects = [&](float first) {
      glDeleteBuffers(1, &kName);
      glBindBuffer(GL_ARRAY_BUFFER, kName);
      glBufferData(GL_ARRAY_BUFFER, 4 * sizeof(float), steps(4, first).data(), GL_STATIC_DRAW);
      glDeleteTextures(1, &kName);
      glBindTexture(GL_TEXTURE_2D, kName);
      glTexStorage2D(GL_TEXTURE_2D, 1, GL_R32F, 4, 1);
      glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 4, 1, GL_RED, GL_FLOAT, steps(4, first).data());
    };
    make_objects(0);
    const Stream<float> streams[] = {gl::wrap_buffer<float>(device, kName, {4}),
                                     gl::wrap_texture<float>(device, kName)};
    for (const float first : {0.0F, 10.0F}) {
      for (const Stream<float>& stream : streams) {
        gl::acquire(stream);
        sharing_kernels()["twice"](stream, stream);
        gl::release(stream);
      }
      Floats pixels(4);
      glGetTexImage(GL_TEXTURE_2D, 0, GL_RED, GL_FLOAT, pixels.data());
      CHECK(pixels == steps(4, 2 * first, 2));
      CHECK(read_buffer<float>(kName) == pixels);
      make_objects(10);
    }
  });
}

TEST_CASE("mappings, other devices and raw shaders write through to a wrapped buffer") {
  const Shader negate = compile_shader(ShaderStage::kCompute, R"(
    layout(local_size_x = 64) in;
    buffer Block { float values[]; };
    void main() { if (gl_GlobalInvocationID.x < 4u) values[gl_GlobalInvocationID.x] *= -1.0; }
  )");
  in_context(Profile::kCore, {.backend = Backend::kCompute}, [&](const Device& device) {
    const auto elsewhere = Device::open({.backend = Backend::kFragment}).upload(steps(4, 1));
    for (const std::size_t step : {1, 2}) {
      const GLuint buffer = new_buffer(Floats(64 + 4 * step));
      const auto wrapped = gl::wrap_buffer<float>(device, buffer, {4}, 256, step * sizeof(float));
      wrapped.copy_from(elsewhere);
      Mapping<float> mapped = map_read_write(wrapped);
      mapped[{3}] += 10;
      CHECK_THROWS_WITH_AS(gl::release(wrapped), Contains("is mapped"), ArgumentError);
      mapped.unmap();
      negate({{"values", wrapped}});
      gl::release(wrapped);
      const Floats found = read_buffer<float>(buffer);
      CHECK(found[0] == 0);
      CHECK(found[64] == -1);
      CHECK(found[64 + 3 * step] == -14);
    }
  });
}

TEST_CASE("results reach a buffer whose stream is gone, and the buffer outlives the device") {
  const Canvas canvas(8, 8);
  const GLuint buffer = new_buffer(Floats(12, 0));
  {
    const Device device = gl::borrow_context();
    const auto last = device.stream<float>({4});
    for (const std::size_t offset : {0, 16, 20}) {
      const auto wrapped = gl::wrap_buffer<float>(device, buffer, {4}, offset, offset == 0 ? 0 : 8);
      sharing_kernels()["twice"](device.upload(steps(4, static_cast<float>(offset))), wrapped);
      sharing_kernels()["twice"](wrapped, last);
    }
    device.finish();
  }
  CHECK(read_buffer<float>(buffer) == Floats{0, 2, 4, 6, 32, 40, 34, 42, 36, 44, 38, 46});
}

TEST_CASE("a buffer that the host cannot touch still takes uploads and downloads") {
  const Canvas canvas(8, 8);
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glBufferStorage(GL_ARRAY_BUFFER, 32, steps(8).data(), 0);
  const auto wrapped = gl::wrap_buffer<float>(gl::borrow_context(), buffer, {8});
  wrapped.view({2}, {5}).upload(Floats{9, 9, 9});
  CHECK(wrapped.to_vector() == Floats{0, 1, 9, 9, 9, 5, 6, 7});
}

TEST_CASE("a released stream cannot be used until it is acquired") {
  const Canvas canvas(8, 8);
  const Device device = gl::borrow_context();
  const GLuint buffer = new_buffer(steps(4));
  const auto wrapped = gl::wrap_buffer<float>(device, buffer, {4});
  const auto own = device.upload(steps(4));
  gl::release(wrapped);
  gl::release(wrapped);
  const Contains released("released to the application");
  float total = 0;
  CHECK_THROWS_WITH_AS(sharing_kernels()["twice"](wrapped, own), released, ArgumentError);
  CHECK_THROWS_WITH_AS(sharing_kernels()["twice"](own, wrapped), released, ArgumentError);
  CHECK_THROWS_WITH_AS(sharing_kernels()["sum"](wrapped, total), released, ArgumentError);
  CHECK_THROWS_WITH_AS((void)wrapped.view({1}, {2}).to_vector(), released, ArgumentError);
  CHECK_THROWS_WITH_AS(wrapped.upload(steps(4)), released, ArgumentError);
  CHECK_THROWS_WITH_AS(wrapped.fill(1), released, ArgumentError);
  CHECK_THROWS_WITH_AS(own.copy_from(wrapped), released, ArgumentError);

  glMapBufferRange(GL_ARRAY_BUFFER, 0, 4, GL_MAP_READ_BIT);
  CHECK_THROWS_WITH_AS(gl::acquire(wrapped), Contains("is mapped"), ArgumentError);
  glUnmapBuffer(GL_ARRAY_BUFFER);
  gl::acquire(wrapped);
  gl::acquire(wrapped);
  CHECK(wrapped.to_vector() == steps(4));

  gl::release(wrapped);
  glBufferData(GL_ARRAY_BUFFER, 8, nullptr, GL_STATIC_DRAW);
  CHECK_THROWS_WITH_AS(gl::acquire(wrapped), Contains("the buffer has 8"), ArgumentError);
  glDeleteBuffers(1, &buffer);
  CHECK_THROWS_WITH_AS(gl::acquire(wrapped), Contains("no buffer of that name"), ArgumentError);
}

TEST_CASE("a buffer that cannot hold the stream is refused") {
  const Canvas canvas(8, 8);
  const Device device = gl::borrow_context();
  const GLuint buffer = new_buffer(steps(4));
  CHECK_THROWS_WITH_AS((void)gl::wrap_buffer<float>(device, buffer, {4}, 4),
                       Contains("span 16 bytes from offset 4"), ArgumentError);
  CHECK_THROWS_AS((void)gl::wrap_buffer<float>(device, buffer, {1}, SIZE_MAX), ArgumentError);
  CHECK_THROWS_WITH_AS((void)gl::wrap_buffer<float2>(device, buffer, {2}, 0, 4), Contains("4 bytes apart"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS((void)gl::wrap_buffer<float>(device, 0, {1}), Contains("no buffer"), ArgumentError);
  CHECK_THROWS_WITH_AS(
      (void)gl::wrap_buffer<float>(Device::open({.backend = Backend::kFragment}), buffer, {1}),
      Contains("borrow_context"), ArgumentError);
  CHECK(gl::wrap_buffer<float>(device, buffer, {0}).to_vector().empty());

  const auto interleaved = gl::wrap_buffer<float>(device, buffer, {2}, 0, 8);
  interleaved.fill(1);
  glDeleteBuffers(1, &buffer);
  CHECK_THROWS_WITH_AS(gl::release(interleaved), Contains("was deleted"), LaunchError);
  CHECK(glGetError() == GL_NO_ERROR);
}

TEST_CASE("any stream is a vertex buffer, which follows its later values") {
  const struct {
    ElementType type;
    Shape shape;
    Index begin;
    Index end;
  } cases[] = {
      {element_type<float4>(), {100}, {0}, {100}},      {element_type<float>(), {101}, {7}, {50}},
      {element_type<float3>(), {5, 7}, {2, 0}, {4, 7}}, {element_type<float2>(), {5, 7}, {1, 2}, {4, 5}},
      {element_type<Particle>(), {33}, {3}, {33}},
  };
  on_gl_and_gles([&](const Device& device) {
    for (const auto& [type, shape, begin, end] : cases) {
      const std::string name = to_string(type);
      INFO(name);
      const std::size_t bytes = device.stream(type, shape).size() * type.size;
      const AnyStream stream = stream_of(device, type, shape, patterned(bytes, 1));
      const AnyStream view = stream.view(begin, end);
      const Bytes first = bytes_of(view);
      const gl::VertexBuffer vertices = gl::as_vertex_buffer(view);
      const auto drawn = [&] {
        const Bytes all = read_buffer(vertices.name);
        Bytes elements(first.size());
        for (std::size_t i = 0; i < view.size(); ++i) {
          std::memcpy(&elements[i * view.type().size], &all.at(vertices.offset + i * vertices.stride),
                      view.type().size);
        }
        return elements;
      };
      CHECK(drawn() == first);
      CHECK(is_in_place(stream) == (type.size != 8 && type.size <= 16));

      const AnyStream next = stream_of(device, type, shape, patterned(bytes, 2));
      stream.copy_from(next);
      gl::release(stream);
      CHECK(drawn() == bytes_of(next.view(begin, end)));
      CHECK(gl::as_vertex_buffer(view).name == vertices.name);
    }
  });
}

TEST_CASE("an index buffer is dense, even of a stream that is also a padded vertex buffer") {
  on_gl_and_gles([](const Device& device) {
    const auto triangles = device.upload(std::vector<uint3>{{0, 1, 2}, {3, 4, 5}, {6, 7, 8}});
    CHECK(gl::as_vertex_buffer(triangles).stride == 16);
    const gl::IndexBuffer indices = gl::as_index_buffer(triangles.view({1}, {3}));
    CHECK(indices.count == 6);
    CHECK(indices.type == GL_UNSIGNED_INT);
    const auto words = read_buffer<std::uint32_t>(indices.name);
    CHECK(std::ranges::equal(std::span(words).subspan(indices.offset / 4, 6),
                             std::vector<std::uint32_t>{3, 4, 5, 6, 7, 8}));

    const auto strip = device.upload(std::vector<std::uint16_t>{4, 3, 2, 1, 0});
    const gl::IndexBuffer shorts = gl::as_index_buffer(strip);
    CHECK(shorts.type == GL_UNSIGNED_SHORT);
    CHECK(read_buffer<std::uint16_t>(shorts.name)[1] == 3);
    CHECK(gl::as_index_buffer(device.stream<std::uint8_t>({0})).count == 0);
    CHECK_THROWS_WITH_AS((void)gl::as_index_buffer(device.stream<float>({3})), Contains("not float"),
                         ArgumentError);
  });
}

}  // namespace
}  // namespace runnel::test
