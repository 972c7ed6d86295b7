#include "backends/gl/context/current_context.hpp"

#include <algorithm>
#include <runnel/error.hpp>
#include <utility>

namespace runnel::gl {
namespace {

const char* as_text(const GLubyte* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

}  // namespace

Functions load_functions(const Context& context) {
  const auto find = [](void* source, const char* name) {
    return static_cast<const Context*>(source)->find_function(name);
  };
  Functions gl{};
  const auto load = context.api() == Api::kGles ? gladLoadGLES2ContextUserPtr : gladLoadGLContextUserPtr;
  if (load(&gl, find, const_cast<Context*>(&context)) == 0) {
    throw DeviceError("the driver's GL functions cannot be loaded");
  }
  // One name for each function, whichever extension brought it.
  if (gl.TexBuffer == nullptr) {
    gl.TexBuffer = gl.EXT_texture_buffer != 0 ? gl.TexBufferEXT : gl.TexBufferOES;
  }
  if (context.api() == Api::kGles) {
    gl.BufferStorage = reinterpret_cast<PFNGLBUFFERSTORAGEPROC>(context.find_function("glBufferStorageEXT"));
  }
  if (gl.SpecializeShader == nullptr) {
    gl.SpecializeShader = gl.SpecializeShaderARB;
  }
  return gl;
}

PFNGLGETGRAPHICSRESETSTATUSPROC find_reset_status(const Context& context, const ContextQueries& queries) {
  const bool gles = context.api() == Api::kGles;
  const std::pair<const char*, const char*> sources[] = {
      {"GL_KHR_robustness", gles ? "glGetGraphicsResetStatusKHR" : "glGetGraphicsResetStatus"},
      {gles ? "GL_EXT_robustness" : "GL_ARB_robustness",
       gles ? "glGetGraphicsResetStatusEXT" : "glGetGraphicsResetStatusARB"}};
  for (const auto& [extension, name] : sources) {
    if (queries.has_extension(extension)) {
      return reinterpret_cast<PFNGLGETGRAPHICSRESETSTATUSPROC>(context.find_function(name));
    }
  }
  return nullptr;
}

std::string CurrentContext::text(unsigned name) const { return as_text(gl_.GetString(name)); }

std::int64_t CurrentContext::number(unsigned name) const {
  GLint64 values[2] = {0, 0};  // The viewport's limit is a pair.
  // Before OpenGL 3.2 every answer is 0, and so the version is refused.
  if (gl_.GetInteger64v != nullptr) {
    gl_.GetInteger64v(name, values);
  }
  return name == GL_MAX_VIEWPORT_DIMS ? std::min(values[0], values[1]) : values[0];
}

std::int64_t CurrentContext::number(unsigned name, unsigned index) const {
  GLint64 value = 0;
  gl_.GetInteger64i_v(name, index, &value);
  return value;
}

bool CurrentContext::has_extension(std::string_view name) const {
  for (auto index = static_cast<GLuint>(number(GL_NUM_EXTENSIONS)); index > 0; --index) {
    if (as_text(gl_.GetStringi(GL_EXTENSIONS, index - 1)) == name) {
      return true;
    }
  }
  return false;
}

}  // namespace runnel::gl
