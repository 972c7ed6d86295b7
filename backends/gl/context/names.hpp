#pragma once

#include <map>
#include <memory>

#include "backends/gl/context/bindings.hpp"
#include "backends/gl/context/context.hpp"

namespace runnel::gl {

/// Makes and deletes a context's objects. Each `delete_` ignores the name 0.
class Names {
 public:
  Names(Context& context, const Functions& gl, Bindings& bindings)
      : context_(context), gl_(gl), bindings_(bindings) {}

  /// While the context cannot be taken nothing is deleted, since the same names would reach another context's
  /// objects. The context is told of them.
  void set_unreachable(bool unreachable) noexcept { unreachable_ = unreachable; }

  [[nodiscard]] GLuint new_texture() { return new_name(GL_TEXTURE, gl_.GenTextures, gl_.DeleteTextures); }
  [[nodiscard]] GLuint new_buffer() { return new_name(GL_BUFFER, gl_.GenBuffers, gl_.DeleteBuffers); }
  /// While the result lives, those two never give this name of a GL_TEXTURE or a GL_BUFFER. So if the
  /// application deletes an object too early, its stream cannot reach another stream's storage.
  [[nodiscard]] std::shared_ptr<void> avoid_name(GLenum kind, GLuint name);

  void delete_texture(GLuint texture) noexcept;
  void delete_buffer(GLuint buffer) noexcept;
  void delete_framebuffer(GLuint framebuffer) noexcept;
  void delete_program(GLuint program) noexcept;
  void delete_query(GLuint query) noexcept;
  void delete_vertex_array(GLuint array) noexcept;
  void delete_sync(GLsync sync) noexcept;

 private:
  [[nodiscard]] GLuint new_name(GLenum kind, PFNGLGENTEXTURESPROC generate,
                                PFNGLDELETETEXTURESPROC erase) const;
  /// Whether there is nothing to delete now: the name is 0, or `erase` has been left to the context.
  [[nodiscard]] bool put_off(PFNGLDELETETEXTURESPROC erase, GLuint name);

  Context& context_;
  const Functions& gl_;
  Bindings& bindings_;
  std::map<std::pair<GLenum, GLuint>, std::weak_ptr<void>> avoided_names_;
  bool unreachable_ = false;
};

}  // namespace runnel::gl
