#include "backends/gl/context/debug_output.hpp"

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace runnel::gl {
namespace {

/// Only the driver knows the form of a message. Some give the error as its id, and Mesa names it in the text.
bool reports_bad_luck(GLuint id, std::string_view text) {
  return id == GL_OUT_OF_MEMORY || id == GL_CONTEXT_LOST ||
         text.find("OUT_OF_MEMORY") != std::string_view::npos ||
         text.find("CONTEXT_LOST") != std::string_view::npos;
}

void GLAD_API_PTR abort_on_error(GLenum source, GLenum type, GLuint id, GLenum /*severity*/,
                                 GLsizei /*length*/, const GLchar* text, const void* /*user*/) {
  // What the shader compiler reports may be a user's mistake, and is thrown with its log.
  if (source == GL_DEBUG_SOURCE_API &&
      (type == GL_DEBUG_TYPE_ERROR || type == GL_DEBUG_TYPE_UNDEFINED_BEHAVIOR) &&
      !reports_bad_luck(id, text)) {
    std::fprintf(stderr, "runnel: a GL call was wrong, and RUNNEL_GL_DEBUG makes that fatal: %s\n", text);
    std::abort();
  }
}

}  // namespace

bool gl_errors_are_fatal() { return switched_on("RUNNEL_GL_DEBUG"); }

std::function<void()> trap_gl_errors(const Functions& gl, const Capabilities& caps, const Context& context) {
  if (!caps.features.debug_output) {
    return [] {};
  }
  const bool suffixed = caps.gles() && caps.version < 32;
  const auto set_callback = reinterpret_cast<PFNGLDEBUGMESSAGECALLBACKPROC>(
      context.find_function(suffixed ? "glDebugMessageCallbackKHR" : "glDebugMessageCallback"));
  const auto get_pointer = reinterpret_cast<PFNGLGETPOINTERVPROC>(
      context.find_function(suffixed ? "glGetPointervKHR" : "glGetPointerv"));
  void* callback = nullptr;
  void* user = nullptr;
  get_pointer(GL_DEBUG_CALLBACK_FUNCTION, &callback);
  get_pointer(GL_DEBUG_CALLBACK_USER_PARAM, &user);
  const bool reporting = gl.IsEnabled(GL_DEBUG_OUTPUT) == GL_TRUE;
  const bool synchronous = gl.IsEnabled(GL_DEBUG_OUTPUT_SYNCHRONOUS) == GL_TRUE;
  gl.Enable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
  set_callback(abort_on_error, nullptr);
  gl.Enable(GL_DEBUG_OUTPUT);
  return [&gl, set_callback, callback, user, reporting, synchronous] {
    (reporting ? gl.Enable : gl.Disable)(GL_DEBUG_OUTPUT);
    set_callback(reinterpret_cast<GLDEBUGPROC>(callback), user);
    (synchronous ? gl.Enable : gl.Disable)(GL_DEBUG_OUTPUT_SYNCHRONOUS);
  };
}

ExpectedErrors::ExpectedErrors(const Functions& gl, const Capabilities& caps)
    : gl_(gl), was_reporting_(caps.features.debug_output && gl.IsEnabled(GL_DEBUG_OUTPUT) == GL_TRUE) {
  if (was_reporting_) {
    gl_.Disable(GL_DEBUG_OUTPUT);
  }
}

ExpectedErrors::~ExpectedErrors() {
  if (was_reporting_) {
    gl_.Enable(GL_DEBUG_OUTPUT);
  }
}

}  // namespace runnel::gl
