#include "backends/gl/context/bindings.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/gl/context/debug_output.hpp"
#include "backends/gl/context/state_guard.hpp"

namespace runnel::gl {
namespace {

/// In a shadow, for what the application has bound.
constexpr GLuint kUnknown = ~GLuint{0};

/// Stores `value` in `shadow`, and says whether that changed it.
template <typename Value>
bool update(Value& shadow, const Value& value) {
  return std::exchange(shadow, value) != value;
}

}  // namespace

Bindings::Bindings(const Functions& gl, const Capabilities& caps, StateGuard* guard, Barriers& barriers)
    : gl_(gl), caps_(caps), guard_(guard), barriers_(barriers) {
  const Limits& limits = caps_.limits;
  attachments_.resize(limits.draw_buffers);
  textures_.resize(std::max(limits.fragment.samplers, limits.compute.samplers) + 1);
  images_.resize(std::max(limits.fragment.images, limits.compute.images));
  blocks_.resize(std::max(limits.fragment.storage_blocks, limits.compute.storage_blocks));
}

void Bindings::use_program(GLuint program) {
  if (update(program_, program)) {
    gl_.UseProgram(program);
  }
}

void Bindings::bind_texture(int unit, GLenum target, GLuint texture) {
  if (update(active_unit_, unit)) {
    gl_.ActiveTexture(GL_TEXTURE0 + unit);
  }
  if (update(textures_.at(unit), texture)) {
    if (guard_) {
      guard_->save_texture(unit, target);
    }
    gl_.BindTexture(target, texture);
  }
}

bool Bindings::bind_foreign_texture(GLenum target, GLuint texture) {
  const ExpectedErrors expected(gl_, caps_);
  textures_.back() = kUnknown;
  bind_texture(edit_unit(), target, texture);
  textures_.back() = kUnknown;
  return gl_.GetError() == GL_NO_ERROR;
}

void Bindings::bind_image(int unit, GLuint texture, GLenum format, GLenum access) {
  barriers_.wait_for_queued_work();
  if (update(images_.at(unit), {texture, format, access})) {
    if (guard_) {
      guard_->save_image(unit);
    }
    gl_.BindImageTexture(unit, texture, 0, GL_TRUE, 0, access, format);
  }
}

void Bindings::bind_uniform_block(int binding, GLuint buffer) {
  if (guard_) {
    guard_->save_uniform_block(binding);
  }
  gl_.BindBufferBase(GL_UNIFORM_BUFFER, binding, buffer);
}

void Bindings::bind_no_targets(std::int32_t width, std::int32_t height) {
  bind_draw_framebuffer(empty_framebuffer);
  if (update(empty_size_, {width, height})) {
    gl_.FramebufferParameteri(GL_DRAW_FRAMEBUFFER, GL_FRAMEBUFFER_DEFAULT_WIDTH, width);
    gl_.FramebufferParameteri(GL_DRAW_FRAMEBUFFER, GL_FRAMEBUFFER_DEFAULT_HEIGHT, height);
  }
}

void Bindings::bind_draw_framebuffer(GLuint framebuffer) {
  if (update(draw_framebuffer_, framebuffer)) {
    gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffer);
  }
}

void Bindings::bind_read_framebuffer(GLuint framebuffer) {
  if (update(read_framebuffer_, framebuffer)) {
    gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
  }
}

void Bindings::bind_storage_block(int binding, const ByteRange& range) {
  barriers_.wait_for_queued_work();
  if (update(blocks_.at(binding), range)) {
    if (guard_) {
      guard_->save_storage_block(binding);
    }
    gl_.BindBufferRange(GL_SHADER_STORAGE_BUFFER, binding, range.buffer, range.offset, range.bytes);
  }
}

void Bindings::bind_targets(std::span<const DrawTarget> targets) {
  bind_draw_framebuffer(shared_framebuffer);
  for (std::size_t index = 0; index < std::max(targets.size(), draw_buffers_); ++index) {
    attach(index, index < targets.size() ? targets[index] : DrawTarget{});
  }
  if (update(draw_buffers_, targets.size())) {
    std::vector<GLenum> buffers(targets.size());
    std::iota(buffers.begin(), buffers.end(), GL_COLOR_ATTACHMENT0);
    gl_.DrawBuffers(static_cast<GLsizei>(buffers.size()), buffers.data());
  }
}

void Bindings::attach(std::size_t index, const DrawTarget& target) {
  if (update(attachments_.at(index), target.texture)) {
    gl_.FramebufferTexture2D(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + index, target.target, target.texture,
                             0);
  }
}

void Bindings::set_viewport(const Rect& rect) {
  if (update(viewport_, {rect.x, rect.y, rect.width, rect.height})) {
    if (guard_) {
      guard_->set_viewport({static_cast<GLfloat>(rect.x), static_cast<GLfloat>(rect.y),
                            static_cast<GLfloat>(rect.width), static_cast<GLfloat>(rect.height)});
    } else {
      gl_.Viewport(rect.x, rect.y, rect.width, rect.height);
    }
  }
}

void Bindings::forget_all() {
  program_ = 0;
  draw_framebuffer_ = read_framebuffer_ = kUnknown;
  viewport_ = {};
  active_unit_ = -1;
  std::ranges::fill(textures_, kUnknown);
  std::ranges::fill(images_, ImageBinding{});
  std::ranges::fill(blocks_, ByteRange{});
}

void Bindings::forget_texture(GLuint texture) {
  if (guard_) {
    guard_->note_deleted_texture(texture);
  }
  // A framebuffer that is not bound would keep the texture's memory alive.
  for (std::size_t index = 0; index < attachments_.size(); ++index) {
    if (attachments_[index] == texture) {
      bind_draw_framebuffer(shared_framebuffer);
      attach(index, {});
    }
  }
  std::replace(textures_.begin(), textures_.end(), texture, GLuint{0});
  std::replace_if(
      images_.begin(), images_.end(), [&](const ImageBinding& each) { return each.texture == texture; },
      ImageBinding{});
}

void Bindings::forget_buffer(GLuint buffer) {
  if (guard_) {
    guard_->note_deleted_buffer(buffer);
  }
  std::replace_if(
      blocks_.begin(), blocks_.end(), [&](const ByteRange& each) { return each.buffer == buffer; },
      ByteRange{});
}

void Bindings::forget_framebuffer(GLuint framebuffer) {
  for (GLuint* bound : {&draw_framebuffer_, &read_framebuffer_}) {
    *bound = *bound == framebuffer ? 0 : *bound;
  }
}

void Bindings::forget_program(GLuint program) {
  if (program_ == program) {
    use_program(0);
  }
}

}  // namespace runnel::gl
