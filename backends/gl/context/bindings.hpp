#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/gl/context/barriers.hpp"
#include "runtime/stream/memory.hpp"

namespace runnel::gl {

class StateGuard;

struct ByteRange {
  GLuint buffer = 0;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;

  friend bool operator==(const ByteRange&, const ByteRange&) = default;
};

struct DrawTarget {
  GLenum target = GL_TEXTURE_2D;
  GLuint texture = 0;
};

/// A context's bindings, behind a shadow copy that drops repeats. Every bind goes through here. Transfers
/// change the framebuffers, so a pass binds all that it uses each time, after its last transfer.
class Bindings {
 public:
  /// `guard` is null in a private context.
  Bindings(const Functions& gl, const Capabilities& caps, StateGuard* guard, Barriers& barriers);

  void use_program(GLuint program);
  /// A unit beyond those that passes use, so that making a view does not unbind a pass's sampler.
  [[nodiscard]] int edit_unit() const { return static_cast<int>(textures_.size()) - 1; }
  [[nodiscard]] bool is_bound(int unit, GLuint texture) const { return textures_.at(unit) == texture; }
  /// Also makes the unit the active one.
  void bind_texture(int unit, GLenum target, GLuint texture);
  /// Binds a texture of the application's to the edit unit. False if it has another target.
  [[nodiscard]] bool bind_foreign_texture(GLenum target, GLuint texture);
  /// All layers of a texture. `access` is GL_READ_ONLY, GL_WRITE_ONLY or GL_READ_WRITE.
  void bind_image(int unit, GLuint texture, GLenum format, GLenum access);
  void bind_uniform_block(int binding, GLuint buffer);
  void bind_storage_block(int binding, const ByteRange& range);
  void bind_draw_framebuffer(GLuint framebuffer);
  void bind_read_framebuffer(GLuint framebuffer);
  /// For the outputs at locations 0, 1, and so on.
  void bind_targets(std::span<const DrawTarget> targets);
  /// A framebuffer of this size with no targets. Needs Features::no_attachments.
  void bind_no_targets(std::int32_t width, std::int32_t height);
  void set_viewport(const Rect& rect);

  /// The application has had the context.
  void forget_all();
  // GL gives a deleted name out again, so the shadow must forget it.
  void forget_texture(GLuint texture);
  void forget_buffer(GLuint buffer);
  void forget_framebuffer(GLuint framebuffer);
  void forget_program(GLuint program);

  // Whoever owns this makes and deletes these two.
  GLuint shared_framebuffer = 0;  ///< For several targets.
  GLuint empty_framebuffer = 0;

 private:
  struct ImageBinding {
    GLuint texture = 0;
    GLenum format = 0;
    GLenum access = 0;
    friend bool operator==(const ImageBinding&, const ImageBinding&) = default;
  };

  void attach(std::size_t index, const DrawTarget& target);

  const Functions& gl_;
  const Capabilities& caps_;
  StateGuard* guard_;
  Barriers& barriers_;
  std::vector<GLuint> attachments_;  ///< Of the shared framebuffer.
  std::size_t draw_buffers_ = 0;
  std::array<std::int32_t, 2> empty_size_{};

  GLuint program_ = 0;
  GLuint draw_framebuffer_ = 0;
  GLuint read_framebuffer_ = 0;
  std::array<std::int32_t, 4> viewport_{};
  int active_unit_ = -1;
  std::vector<GLuint> textures_;
  std::vector<ImageBinding> images_;
  std::vector<ByteRange> blocks_;
};

}  // namespace runnel::gl
