#include "backends/gl/run/ready_shader.hpp"

#include "backends/shader/glsl/resources.hpp"

namespace runnel::gl {

using namespace shader;

ReadyShader::ReadyShader(State& state, GeneratedShader generated, Shaders form)
    : state_(state),
      shader_(std::move(generated.interface)),
      program_(state, shader_.variant.grid.stage, generated.glsl, form),
      words_(ceil_div<std::size_t>(shader_.words.size(), 4) * 4) {
  words_location_ =
      form == Shaders::kGlsl ? program_.uniform_location(kWordsUniform) : program_.surviving_location(0);
  if (state.caps().features.explicit_layouts) {
    return;
  }
  program_.use();
  for (std::size_t number = 0; number < shader_.resources.size(); ++number) {
    const Resource& resource = shader_.resources[number];
    for (int segment = 0; !resource.written && segment < shader_.variant.streams[resource.slot].segments;
         ++segment) {
      state.gl().Uniform1i(program_.uniform_location(segment_name(number, segment).c_str()),
                           resource.binding + segment);
    }
  }
}

void ReadyShader::set_words(const TileView& view) {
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

void ReadyShader::empty_the_grid() {
  for (std::size_t i = 0; i < shader_.words.size(); ++i) {
    const Word& word = shader_.words[i];
    if (word.kind == Word::Kind::kEndTexel || (word.kind == Word::Kind::kWidth && word.slot == ir::kDomain)) {
      words_[i] = 0;
    }
  }
  if (!words_.empty()) {
    state_.gl().Uniform4uiv(words_location_, static_cast<GLsizei>(words_.size() / 4), words_.data());
  }
}

void ReadyShader::bind(const TileView& view, const LayeredCopies& copies, const GlSlab* flag) {
  program_.use();
  set_words(view);
  targets_.clear();
  uses_.clear();
  for (const Resource& resource : shader_.resources) {
    int binding = resource.binding;
    for (const Segment& segment : view.segments(resource.slot)) {
      if (view.layers(resource.slot) != nullptr) {
        copies.at(resource.slot).bind(binding++, resource.plane, segment.slab);
        continue;
      }
      GlSlab& slab = GlSlab::of(view.allocation(resource.slot).slab(resource.plane, segment.slab));
      uses_.push_back(slab.use(resource.written));
      switch (shader_.variant.streams[resource.slot].route) {
        case Route::kSampler:
          slab.bind_sampler(binding);
          break;
        case Route::kImage:
          slab.bind_image(binding, resource.written ? GL_WRITE_ONLY : GL_READ_ONLY);
          break;
        case Route::kStorageBlock:
          slab.bind_storage_block(binding, segment.first_texel * resource.texel_bytes,
                                  segment.texels * resource.texel_bytes);
          break;
        case Route::kDrawBuffer:
          targets_.push_back(&slab);
          break;
      }
      ++binding;
    }
  }
  if (!targets_.empty()) {
    GlSlab::bind_targets(targets_);
  }
  if (shader_.variant.grid.guard == LoopGuard::kFlag) {
    flag->bind_storage_block(shader_.flag_binding, 0, flag->shape().bytes());
  }
}

}  // namespace runnel::gl
