#pragma once

#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "backends/gl/context/capabilities.hpp"
#include "backends/gl/context/context.hpp"
#include "backends/gl/context/functions.hpp"

namespace runnel::gl {

/// Lends Runnel an application's context. From `save` to `restore` it behaves as a new context would,
/// apart from its bindings. Every call needs the context current.
class StateGuard {
 public:
  StateGuard(const Functions& gl, const Capabilities& caps, const Context& context,
             const ContextQueries& queries);
  StateGuard(const StateGuard&) = delete;
  StateGuard& operator=(const StateGuard&) = delete;
  /// Restores, if it has saved.
  ~StateGuard();

  /// Leaves no program in use. Throws DeviceError, and has then changed nothing, for state that GL
  /// gives no way to set aside.
  void save(bool will_draw);
  void restore() noexcept;

  /// Throws DeviceError if the application is counting samples, since a draw would add to them.
  void require_no_occlusion_query() const;

  // There are hundreds of indexed bindings, so each is saved just before its first change.

  /// Of the active unit, which is `unit`. Also unbinds its sampler object.
  void save_texture(int unit, GLenum target);
  void save_image(int unit);
  void save_storage_block(int binding);
  void save_uniform_block(int binding);

  /// Leaves the other viewports alone, which glViewport does not.
  void set_viewport(const std::array<GLfloat, 4>& box) const;

  // A deleted name cannot be bound again.
  void note_deleted_texture(GLuint texture) { deleted_textures_.push_back(texture); }
  void note_deleted_buffer(GLuint buffer) { deleted_buffers_.push_back(buffer); }
  /// The one object of its own, which its owner deletes. 0 before the first `save`.
  [[nodiscard]] GLuint query() const { return query_; }

 private:
  /// Functions that the version or an extension may bring. Null without either.
  struct Optional {
    PFNGLENABLEIPROC Enablei = nullptr;
    PFNGLDISABLEIPROC Disablei = nullptr;
    PFNGLISENABLEDIPROC IsEnabledi = nullptr;
    PFNGLCOLORMASKIPROC ColorMaski = nullptr;
    PFNGLVIEWPORTINDEXEDFVPROC ViewportIndexedfv = nullptr;
    PFNGLPOLYGONMODEPROC PolygonMode = nullptr;
    PFNGLCLIPCONTROLPROC ClipControl = nullptr;
    PFNGLPAUSETRANSFORMFEEDBACKPROC PauseTransformFeedback = nullptr;
    PFNGLRESUMETRANSFORMFEEDBACKPROC ResumeTransformFeedback = nullptr;
    PFNGLBEGINCONDITIONALRENDERPROC BeginConditionalRender = nullptr;
    PFNGLENDCONDITIONALRENDERPROC EndConditionalRender = nullptr;
    void(GLAD_API_PTR* PixelTransferf)(GLenum, GLfloat) = nullptr;
    void(GLAD_API_PTR* WindowRectangles)(GLenum, GLsizei, const GLint*) = nullptr;
  };

  [[nodiscard]] GLint integer(GLenum name) const;
  [[nodiscard]] GLint integer(GLenum name, int index) const;
  /// Whether this is the first time since `save` that the binding is asked about.
  [[nodiscard]] bool is_new(GLenum kind, int index);
  void find_functions(const Context& context, const ContextQueries& queries);
  void list_state(const ContextQueries& queries);

  /// The last three ask for the binding's buffer and range.
  void save_block(GLenum target, int binding, GLenum buffer_query, GLenum start_query, GLenum size_query);
  void save_errors();
  void raise(GLenum error) const;
  void require_immediate_rendering() const;
  void require_plain_rendering(bool will_draw);
  void save_program();
  void save_subroutines(GLenum stage, GLuint program);
  void save_bindings();
  void save_switches();
  void save_switch(GLenum name, GLuint index);
  void save_color_masks();
  void save_rasterizer();
  void save_window_rectangles();
  void save_pixel_modes();

  const Functions& gl_;
  const Capabilities& caps_;
  const Context& context_;
  Optional optional_;
  bool errors_are_fatal_ = false;
  GLuint draw_buffers_ = 0;
  GLuint query_ = 0;
  std::vector<GLenum> switches_;
  std::vector<GLenum> pixel_modes_;
  std::vector<std::pair<GLenum, GLenum>> buffer_targets_;  ///< Each with the name that asks for its buffer.
  std::vector<GLenum> occlusion_targets_;

  std::vector<std::function<void()>> undo_;  ///< Runs last to first.
  std::vector<std::pair<GLenum, int>> saved_;
  std::vector<GLuint> deleted_textures_;
  std::vector<GLuint> deleted_buffers_;
  bool counting_samples_ = false;
};

}  // namespace runnel::gl
