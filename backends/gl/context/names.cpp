#include "backends/gl/context/names.hpp"

namespace runnel::gl {

GLuint Names::new_name(GLenum kind, PFNGLGENTEXTURESPROC generate, PFNGLDELETETEXTURESPROC erase) const {
  GLuint name = 0;
  generate(1, &name);
  const auto avoided = avoided_names_.find({kind, name});
  if (avoided == avoided_names_.end() || avoided->second.expired()) {
    return name;
  }
  const GLuint other = new_name(kind, generate, erase);
  erase(1, &name);
  return other;
}

std::shared_ptr<void> Names::avoid_name(GLenum kind, GLuint name) {
  std::erase_if(avoided_names_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<void>& entry = avoided_names_[{kind, name}];
  std::shared_ptr<void> holder = entry.lock();
  if (!holder) {
    entry = holder = std::make_shared<GLuint>(name);
  }
  return holder;
}

bool Names::put_off(PFNGLDELETETEXTURESPROC erase, GLuint name) {
  if (name != 0 && unreachable_) {
    context_.keep([erase, name] { erase(1, &name); });
  }
  return name == 0 || unreachable_;
}

void Names::delete_texture(GLuint texture) noexcept {
  if (put_off(gl_.DeleteTextures, texture)) {
    return;
  }
  bindings_.forget_texture(texture);
  gl_.DeleteTextures(1, &texture);
}

void Names::delete_buffer(GLuint buffer) noexcept {
  if (put_off(gl_.DeleteBuffers, buffer)) {
    return;
  }
  bindings_.forget_buffer(buffer);
  gl_.DeleteBuffers(1, &buffer);
}

void Names::delete_framebuffer(GLuint framebuffer) noexcept {
  if (put_off(gl_.DeleteFramebuffers, framebuffer)) {
    return;
  }
  bindings_.forget_framebuffer(framebuffer);
  gl_.DeleteFramebuffers(1, &framebuffer);
}

void Names::delete_program(GLuint program) noexcept {
  if (program == 0) {
    return;
  }
  if (unreachable_) {
    return context_.keep([erase = gl_.DeleteProgram, program] { erase(program); });
  }
  bindings_.forget_program(program);
  gl_.DeleteProgram(program);
}

void Names::delete_query(GLuint query) noexcept {
  if (!put_off(gl_.DeleteQueries, query)) {
    gl_.DeleteQueries(1, &query);
  }
}

void Names::delete_sync(GLsync sync) noexcept {
  if (unreachable_) {
    return context_.keep([erase = gl_.DeleteSync, sync] { erase(sync); });
  }
  gl_.DeleteSync(sync);
}

void Names::delete_vertex_array(GLuint array) noexcept {
  if (!put_off(gl_.DeleteVertexArrays, array)) {
    gl_.DeleteVertexArrays(1, &array);
  }
}

}  // namespace runnel::gl
