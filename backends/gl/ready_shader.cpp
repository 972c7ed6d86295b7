#include "backends/gl/ready_shader.hpp"

#include <fmt/format.h>

#include <runnel/error.hpp>

#include "backends/gl/codegen/glsl_resources.hpp"
#include "backends/gl/codegen/glsl_writer.hpp"
#include "backends/gl/slab.hpp"
#include "backends/gl/stack.hpp"

namespace runnel::gl {
namespace {

ShaderKernel within_limits(ShaderKernel shader, const Limits& all_limits) {
  const StageLimits& limits =
      shader.variant.grid.stage == Stage::kFragment ? all_limits.fragment : all_limits.compute;
  const auto count = [&](Route route) {
    int pieces = 0;
    for (const Resource& resource : shader.resources) {
      const StreamForm& form = shader.variant.streams[resource.slot];
      pieces += form.route == route ? form.pieces : 0;
    }
    return pieces;
  };
  const auto require = [](int needed, int most, std::string_view what) {
    if (needed > most) {
      throw DeviceError(
          fmt::format("it needs {} {} at once, and the device has {}. Each 16 bytes of an element of each "
                      "stream take at least one; use fewer streams, or the cpu backend",
                      needed, what, most));
    }
  };
  require(count(Route::kSampler), limits.samplers, "samplers");
  require(count(Route::kImage), limits.images, "images");
  require(count(Route::kStorageBlock) + (shader.variant.grid.guard == LoopGuard::kFlag ? 1 : 0),
          limits.storage_blocks, "storage blocks");
  require(static_cast<int>(shader.words.size()), limits.uniform_components, "uniform words");
  return shader;
}

}  // namespace

ReadyShader::ReadyShader(State& state, const ir::Kernel& kernel, const Variant& variant, Shaders form)
    : state_(state),
      shader_(within_limits(lower(kernel, variant), state.caps().limits)),
      program_(state, variant.grid.stage, write_glsl(shader_, state.caps()), form),
      words_(ceil_div<std::size_t>(shader_.words.size(), 4) * 4) {
  shader_.code = {};
  if (form == Shaders::kGlsl) {
    words_location_ = program_.uniform_location(kWordsUniform);
  }
  if (state.caps().features.explicit_layouts) {
    return;
  }
  program_.use();
  for (std::size_t number = 0; number < shader_.resources.size(); ++number) {
    const Resource& resource = shader_.resources[number];
    for (int piece = 0; !resource.written && piece < variant.streams[resource.slot].pieces; ++piece) {
      state.gl().Uniform1i(program_.uniform_location(piece_name(number, piece).c_str()),
                           resource.binding + piece);
    }
  }
}

void ReadyShader::set_words(const ChunkView& view) {
  bool changed = false;
  for (std::size_t i = 0; i < shader_.words.size(); ++i) {
    const std::uint32_t value = view.value_of(shader_.words[i]);
    changed = changed || words_[i] != value;
    words_[i] = value;
  }
  if (changed) {
    state_.gl().Uniform4uiv(words_location_, static_cast<GLsizei>(words_.size() / 4), words_.data());
  }
}

void ReadyShader::bind(const ChunkView& view, const GlSlab* flag) {
  program_.use();
  set_words(view);
  targets_.clear();
  uses_.clear();
  for (const Resource& resource : shader_.resources) {
    int binding = resource.binding;
    for (const Piece& piece : view.pieces(resource.slot)) {
      if (const Stack* stack = view.stack(resource.slot)) {
        stack->bind(binding++, resource.plane, piece.slab, resource.signed_words);
        continue;
      }
      GlSlab& slab = GlSlab::of(view.allocation(resource.slot).slab(resource.plane, piece.slab));
      uses_.push_back(slab.use(resource.written));
      switch (shader_.variant.streams[resource.slot].route) {
        case Route::kSampler:
          state_.bind_sampler(binding, slab);
          break;
        case Route::kImage:
          state_.bind_image(binding, slab, resource.written ? GL_WRITE_ONLY : GL_READ_ONLY);
          break;
        case Route::kStorageBlock:
          state_.bind_storage_block(binding, slab, piece.first_texel * resource.texel_bytes,
                                    piece.texels * resource.texel_bytes);
          break;
        case Route::kDrawBuffer:
          targets_.push_back(&slab);
          break;
      }
      ++binding;
    }
  }
  if (!targets_.empty()) {
    state_.bind_targets(targets_);
  }
  if (shader_.variant.grid.guard == LoopGuard::kFlag) {
    state_.bind_storage_block(shader_.flag_binding, *flag, 0, flag->shape().bytes());
  }
}

}  // namespace runnel::gl
