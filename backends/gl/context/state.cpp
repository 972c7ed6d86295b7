#include "backends/gl/context/state.hpp"

#include <fmt/format.h>

#include <runnel/error.hpp>

#include "backends/gl/context/current_context.hpp"
#include "backends/gl/context/debug_output.hpp"
#include "backends/gl/context/quirks.hpp"

namespace runnel::gl {
namespace {

/// The driver's cache of texels is emptied when it finishes its work.
void forget_cached_texels(const Functions& gl, const Capabilities& caps) {
  if (caps.has(Quirk::kStaleTextureBuffers)) {
    gl.Finish();
  }
}

}  // namespace

State::State(Context& context, const MimicLimits& mimic)
    : gl_(load_functions(context)),
      caps_(read_capabilities(context.api(), CurrentContext(gl_), mimic)),
      guard_(context.is_borrowed() ? std::make_unique<StateGuard>(gl_, caps_, context, CurrentContext(gl_))
                                   : nullptr),
      errors(gl_, caps_, context.is_borrowed()),
      barriers(gl_, caps_),
      bindings(gl_, caps_, guard_.get(), barriers),
      names(context, gl_, bindings) {
  if (gl_.GetGraphicsResetStatus == nullptr) {
    gl_.GetGraphicsResetStatus = find_reset_status(context, CurrentContext(gl_));
  }
  if (guard_) {
    begin_visit(true);
  } else if (gl_errors_are_fatal()) {
    trap_gl_errors(gl_, caps_, context);
  }
  gl_.GenVertexArrays(1, &vertex_array_);
  gl_.BindVertexArray(vertex_array_);
  if (caps_.compatibility) {
    enable_first_attribute();
  }
  gl_.GenFramebuffers(1, &bindings.shared_framebuffer);
  gl_.GenFramebuffers(1, &bindings.empty_framebuffer);
  gl_.PixelStorei(GL_PACK_ALIGNMENT, 1);
  gl_.PixelStorei(GL_UNPACK_ALIGNMENT, 1);
  gl_.Disable(GL_DITHER);
  errors.check("set up the context");
}

// This profile emits a vertex only if attribute 0 comes from an array, even if no shader reads it.
void State::enable_first_attribute() {
  constexpr GLfloat kThreeVertices[3] = {};
  GLint applications = 0;
  gl_.GetIntegerv(GL_ARRAY_BUFFER_BINDING, &applications);
  vertex_buffer_ = names.new_buffer();
  gl_.BindBuffer(GL_ARRAY_BUFFER, vertex_buffer_);
  gl_.BufferData(GL_ARRAY_BUFFER, sizeof kThreeVertices, kThreeVertices, GL_STATIC_DRAW);
  gl_.VertexAttribPointer(0, 1, GL_FLOAT, GL_FALSE, 0, nullptr);
  gl_.EnableVertexAttribArray(0);
  gl_.BindBuffer(GL_ARRAY_BUFFER, applications);
}

State::~State() {
  staging = {};
  names.delete_buffer(vertex_buffer_);
  names.delete_framebuffer(bindings.shared_framebuffer);
  names.delete_framebuffer(bindings.empty_framebuffer);
  names.delete_query(guard_ ? guard_->query() : 0);
  names.delete_vertex_array(vertex_array_);
}

void State::begin_visit(bool will_draw) {
  if (!guard_) {
    return errors.note_earlier_failure();  // Leaving the context flushed it.
  }
  guard_->save(will_draw);
  gl_.BindVertexArray(vertex_array_);
  bindings.forget_all();
  barriers.note_queued_work();  // The application may have drawn from a stream.
}

void State::end_visit() noexcept {
  if (guard_) {
    guard_->restore();
  }
}

void State::require_complete_framebuffer() const {
  if (const GLenum status = gl_.CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER);
      status != GL_FRAMEBUFFER_COMPLETE) {
    errors.check("make a framebuffer");
    errors.check_reset();
    throw DeviceError(fmt::format("{} cannot draw to an integer texture (framebuffer status {:#x})",
                                  caps_.renderer, status));
  }
}

void State::draw(const Rect& rect) {
  if (guard_) {
    guard_->require_no_occlusion_query();
  }
  bindings.set_viewport(rect);
  forget_cached_texels(gl_, caps_);
  gl_.DrawArrays(GL_TRIANGLES, 0, 3);
  barriers.note_queued_work();
  errors.check_launch("draw");
}

bool State::any_fragment_survives(const std::function<void()>& draws) {
  if (guard_) {
    guard_->require_no_occlusion_query();
  }
  GLuint query = 0;
  GLuint survived = 0;
  gl_.GenQueries(1, &query);
  gl_.BeginQuery(GL_ANY_SAMPLES_PASSED, query);
  try {
    draws();
  } catch (...) {
    gl_.EndQuery(GL_ANY_SAMPLES_PASSED);
    gl_.DeleteQueries(1, &query);
    throw;
  }
  gl_.EndQuery(GL_ANY_SAMPLES_PASSED);
  gl_.GetQueryObjectuiv(query, GL_QUERY_RESULT, &survived);
  gl_.DeleteQueries(1, &query);
  return survived != 0;
}

void State::dispatch(std::uint32_t groups_x, std::uint32_t groups_y, std::uint32_t groups_z) {
  forget_cached_texels(gl_, caps_);
  gl_.DispatchCompute(groups_x, groups_y, groups_z);
  errors.check_launch("dispatch");
}

}  // namespace runnel::gl
