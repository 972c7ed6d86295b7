#include "backends/gl/objects/layered_copy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/objects/pixel_format.hpp"
#include "backends/gl/objects/slab.hpp"

namespace runnel::gl {
namespace {

constexpr std::int64_t kCopiedWordsPerGroup = 64;
constexpr std::int64_t kCopyingGroupsPerRow = 1024;
constexpr const char* kCopyWordsShader = R"(
layout(local_size_x = 64) in;
layout(binding = 0, std430) buffer block {{ highp uint words[]; }};
layout(binding = 0, r32{format}) uniform highp {sign}image2DArray layers;
layout(location = 0) uniform highp ivec4 run;  // Its start in each, its length, and the layer bits.
void main() {{
  highp int i = int(gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 64u + gl_GlobalInvocationID.x);
  highp int word = run.y + i;
  highp ivec3 place = ivec3(ivec2(word, word >> run.w) & ((1 << run.w) - 1), word >> (2 * run.w));
  if (i < run.z) {copy};
}}
)";

/// Words have the format in which the pass binds them, since zink loses atomics on a texture of another.
class LayeredTexture final : public Slab {
 public:
  LayeredTexture(State& state, std::uint32_t texel_bytes, bool signed_words, std::int32_t width,
                 std::int32_t height, std::int32_t layers)
      : Slab({Storage::k2d, texel_bytes, width, height * layers}),
        state_(state),
        name_(state.names.new_texture()) {
    const Functions& gl = state.gl();
    const TexelFormat& format = texel_format(texel_bytes);
    try {
      state.bindings.bind_texture(state.bindings.edit_unit(), GL_TEXTURE_2D_ARRAY, name_);
      gl.TexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
      gl.TexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
      if (state.caps().features.texture_storage) {
        gl.TexStorage3D(GL_TEXTURE_2D_ARRAY, 1, signed_words ? GL_R32I : format.internal, width, height,
                        layers);
      } else {
        gl.TexImage3D(GL_TEXTURE_2D_ARRAY, 0, static_cast<GLint>(format.internal), width, height, layers, 0,
                      format.channels, GL_UNSIGNED_INT, nullptr);
      }
      state.errors.check(fmt::format(
          "allocate {} bytes for a copy of a stream that has too many slabs to bind", shape().bytes()));
    } catch (...) {
      state.names.delete_texture(name_);
      throw;
    }
  }
  ~LayeredTexture() override { state_.names.delete_texture(name_); }

  [[nodiscard]] GLuint name() const { return name_; }

 private:
  State& state_;
  GLuint name_ = 0;
};

Pool::Loan take_textures(State& state, Pool& pool, const shader::LayeredShape& shape, const Layout& layout,
                         std::size_t plane) {
  const std::uint32_t bytes = shape.by_words ? shader::kLayeredWordBytes : layout.texel_bytes(plane);
  const std::int32_t height = 1 << shape.layer_bits;
  const std::int32_t width = shape.by_words ? height : layout.width;
  const auto layers_for = [&](std::int32_t texture) {
    const shader::TexelRange range = shape.texels_of(texture);
    return static_cast<std::int32_t>(ceil_div((range.end - range.first) * (layout.texel_bytes(plane) / bytes),
                                              std::int64_t{width} * height));
  };
  // No other allocation is in automatic storage. The lanes only keep the two formats of words apart.
  const Layout label{.storage = Storage::kAuto,
                     .extents = {width, height, layers_for(0), layers_for(shape.textures() - 1)},
                     .element_bytes = bytes,
                     .lanes = shape.signed_words ? 2 : 1,
                     .height = shape.textures(),
                     .slab_height = 1};
  return pool.take(label, [&] {
    Allocation allocation{label};
    for (std::int32_t texture = 0; texture < shape.textures(); ++texture) {
      allocation.slabs.push_back(std::make_unique<LayeredTexture>(state, bytes, shape.signed_words, width,
                                                                  height, layers_for(texture)));
    }
    return allocation;
  });
}

}  // namespace

LayeredCopy::LayeredCopy(State& state, Pool& pool, const Allocation& source,
                         const shader::LayeredShape& shape, const std::vector<bool>& used)
    : state_(state), source_(source), shape_(shape), planes_(used.size()) {
  for (std::size_t plane = 0; plane < used.size(); ++plane) {
    if (used[plane]) {
      planes_[plane] = take_textures(state, pool, shape, source.layout, plane);
    }
  }
  if (shape.by_words) {
    copy_words(true);
    return;
  }
  state.barriers.wait_for_draws();
  for (std::int32_t plane = 0; plane < std::ssize(used); ++plane) {
    for (std::int32_t index = 0; used[plane] && index < shape.textures(); ++index) {
      copy_rows(plane, index);
    }
  }
}

GLuint LayeredCopy::texture(std::int32_t plane, std::int32_t index) const {
  return static_cast<const LayeredTexture&>(*planes_[plane]->slabs[index]).name();
}

void LayeredCopy::bind(int unit, std::int32_t plane, std::int32_t index) const {
  if (shape_.by_words) {
    state_.bindings.bind_image(unit, texture(plane, index), shape_.signed_words ? GL_R32I : GL_R32UI,
                               GL_READ_WRITE);
  } else {
    state_.bindings.bind_texture(unit, GL_TEXTURE_2D_ARRAY, texture(plane, index));
  }
}

void LayeredCopy::write_back() const {
  if (shape_.by_words) {
    copy_words(false);
  }
}

void LayeredCopy::copy_rows(std::int32_t plane, std::int32_t index) const {
  const Functions& gl = state_.gl();
  const Layout& layout = source_.layout;
  const shader::TexelRange range = shape_.texels_of(index);
  const std::int64_t layer_rows = 1 << shape_.layer_bits;
  for (std::int64_t texel = range.first; texel < range.end;) {
    GlSlab& slab = GlSlab::of(source_.slab(plane, static_cast<std::int32_t>(texel / layout.slab_texels())));
    const auto from = static_cast<GLint>(texel / layout.width % layout.slab_height);
    const std::int64_t row = (texel - range.first) / layout.width;
    const auto to = static_cast<GLint>(row % layer_rows);
    const auto layer = static_cast<GLint>(row / layer_rows);
    // An application's buffer may end within the last row.
    const auto width = static_cast<GLsizei>(std::min<std::int64_t>(range.end - texel, layout.width));
    const auto rows = static_cast<GLsizei>(
        std::min<std::int64_t>({(range.end - texel) / width, layout.slab_height - from, layer_rows - to}));
    state_.bindings.bind_texture(state_.bindings.edit_unit(), GL_TEXTURE_2D_ARRAY, texture(plane, index));
    if (slab.is_buffer()) {
      const std::int64_t offset =
          slab.range().offset + std::int64_t{from} * layout.width * slab.format().bytes;
      const PixelBuffer buffer(gl, GL_PIXEL_UNPACK_BUFFER, slab.name());
      gl.TexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, 0, to, layer, width, rows, 1, slab.format().channels,
                       GL_UNSIGNED_INT, reinterpret_cast<const void*>(offset));
    } else {
      state_.bindings.bind_read_framebuffer(slab.framebuffer());
      gl.CopyTexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, 0, to, layer, 0, from, width, rows);
    }
    texel += std::int64_t{width} * rows;
  }
  state_.barriers.note_queued_work();
  state_.errors.check("copy a stream to an array texture");
}

// By a shader, since OpenGL ES need not read single words back from a texture.
void LayeredCopy::copy_words(bool to_layers) const {
  const char sign = shape_.signed_words ? 'i' : 'u';
  const std::string copy = to_layers
                               ? fmt::format("imageStore(layers, place, {}vec4(words[run.x + i]))", sign)
                               : "words[run.x + i] = uint(imageLoad(layers, place).x)";
  const LinkedProgram program(
      state_, Stage::kCompute,
      state_.caps().glsl_header + fmt::format(kCopyWordsShader,
                                              fmt::arg("format", shape_.signed_words ? "i" : "ui"),
                                              fmt::arg("sign", sign), fmt::arg("copy", copy)),
      Shaders::kGlsl);
  program.use();
  const Layout& layout = source_.layout;
  for (std::int32_t plane = 0; plane < std::ssize(planes_); ++plane) {
    const std::int64_t bytes = layout.texel_bytes(plane);
    const auto words_in = [&](std::int64_t texels) {
      return static_cast<GLint>(texels * bytes / shader::kLayeredWordBytes);
    };
    for (std::int32_t index = 0; planes_[plane] && index < shape_.textures(); ++index) {
      const shader::TexelRange range = shape_.texels_of(index);
      std::vector<shader::Segment> segments;
      shader::cut_segments(layout, shader::Route::kStorageBlock, state_.caps().limits, range, segments);
      bind(0, plane, index);
      for (const shader::Segment& segment : segments) {
        const std::int64_t start = segment.slab * layout.slab_texels() + segment.first_texel;
        const std::int64_t first = std::max(start, range.first);
        const GLint words = words_in(start + segment.texels - first);
        GlSlab::of(source_.slab(plane, segment.slab))
            .bind_storage_block(0, segment.first_texel * bytes, segment.texels * bytes);
        state_.gl().Uniform4i(0, words_in(first - start), words_in(first - range.first), words,
                              shape_.layer_bits);
        const std::int64_t groups = ceil_div<std::int64_t>(words, kCopiedWordsPerGroup);
        state_.dispatch(std::min(groups, kCopyingGroupsPerRow), ceil_div(groups, kCopyingGroupsPerRow));
        state_.barriers.publish_shader_writes();
      }
    }
  }
}

}  // namespace runnel::gl
