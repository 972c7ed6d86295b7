#pragma once

// What any OpenGL application has before it meets Runnel: a context, a surface and a way to build programs.

#define EGL_NO_X11
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#ifdef EXAMPLE_HAS_GLFW
#include <GLFW/glfw3.h>
#endif

#include <cstddef>
#include <cstdint>
#include <runnel/types.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace example {

enum class Profile : std::uint8_t { kCore, kCompatibility, kEs };
enum class Surface : std::uint8_t { kHeadless, kWindow };

inline void require(bool holds, const std::string& problem) {
  if (!holds) {
    throw std::runtime_error(problem);
  }
}

/// A current context whose default framebuffer has colour and depth: an EGL pbuffer, or a GLFW window.
class Canvas {
 public:
  Canvas(int width, int height, Profile profile = Profile::kCore, Surface surface = Surface::kHeadless)
      : width_(width), height_(height) {
    if (surface == Surface::kWindow) {
      open_window(profile);
    } else {
      open_pbuffer(profile);
    }
    make_current();
  }
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;

  ~Canvas() {
#ifdef EXAMPLE_HAS_GLFW
    if (window_ != nullptr) {
      glfwTerminate();
      return;
    }
#endif
    if (eglGetCurrentContext() == context_) {
      eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    }
    eglDestroyContext(display_, context_);
    eglDestroySurface(display_, pbuffer_);
  }

  void make_current() const {
#ifdef EXAMPLE_HAS_GLFW
    if (window_ != nullptr) {
      return glfwMakeContextCurrent(window_);
    }
#endif
    require(eglMakeCurrent(display_, pbuffer_, pbuffer_, context_) == EGL_TRUE,
            "the context cannot be made current");
  }

  /// Shows the frame, if there is a window.
  void present() const {
#ifdef EXAMPLE_HAS_GLFW
    if (window_ != nullptr) {
      glfwSwapBuffers(window_);
      glfwPollEvents();
      return;
    }
#endif
    eglSwapBuffers(display_, pbuffer_);
  }

  /// The frame that has been drawn and not yet presented, bottom row first.
  [[nodiscard]] std::vector<runnel::uchar3> pixels() const {
    std::vector<runnel::uchar3> pixels(static_cast<std::size_t>(width_) * height_);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
    glPixelStorei(GL_PACK_ALIGNMENT, 1);
    glReadPixels(0, 0, width_, height_, GL_RGB, GL_UNSIGNED_BYTE, pixels.data());
    return pixels;
  }

 private:
  void open_pbuffer(Profile profile) {
    const bool es = profile == Profile::kEs;
    display_ = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
    if (eglInitialize(display_, nullptr, nullptr) == EGL_FALSE) {
      display_ = eglGetDisplay(EGL_DEFAULT_DISPLAY);
      require(eglInitialize(display_, nullptr, nullptr) == EGL_TRUE, "EGL has no display");
    }
    // clang-format off
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT,
                             EGL_RENDERABLE_TYPE, es ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT,
                             EGL_RED_SIZE, 8, EGL_GREEN_SIZE, 8, EGL_BLUE_SIZE, 8, EGL_ALPHA_SIZE, 8,
                             EGL_DEPTH_SIZE, 24, EGL_NONE};
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, es ? 0 : 3,
                              es ? EGL_NONE : EGL_CONTEXT_OPENGL_PROFILE_MASK,
                              profile == Profile::kCore ? EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT
                                                        : EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT,
                              EGL_NONE};
    // clang-format on
    const EGLint size[] = {EGL_WIDTH, width_, EGL_HEIGHT, height_, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    eglChooseConfig(display_, wanted, &config, 1, &count);
    eglBindAPI(es ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    context_ = eglCreateContext(display_, config, EGL_NO_CONTEXT, version);
    pbuffer_ = eglCreatePbufferSurface(display_, config, size);
    require(context_ != EGL_NO_CONTEXT && pbuffer_ != EGL_NO_SURFACE, "EGL offers no such context");
  }

#ifdef EXAMPLE_HAS_GLFW
  void open_window(Profile profile) {
    require(glfwInit() == GLFW_TRUE, "GLFW cannot start; is there a display?");
    const bool es = profile == Profile::kEs;
    glfwWindowHint(GLFW_CLIENT_API, es ? GLFW_OPENGL_ES_API : GLFW_OPENGL_API);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, es ? 0 : 3);
    glfwWindowHint(GLFW_OPENGL_PROFILE,
                   profile == Profile::kCore ? GLFW_OPENGL_CORE_PROFILE : GLFW_OPENGL_COMPAT_PROFILE);
    glfwWindowHint(GLFW_RESIZABLE, GLFW_FALSE);
    window_ = glfwCreateWindow(width_, height_, "Runnel", nullptr, nullptr);
    require(window_ != nullptr, "GLFW cannot open a window with such a context");
  }

  GLFWwindow* window_ = nullptr;
#else
  static void open_window(Profile /*profile*/) { require(false, "this program was built without GLFW"); }
#endif

  int width_;
  int height_;
  EGLDisplay display_ = EGL_NO_DISPLAY;
  EGLContext context_ = EGL_NO_CONTEXT;
  EGLSurface pbuffer_ = EGL_NO_SURFACE;
};

inline void attach_shader(GLuint program, GLenum stage, const char* source) {
  const GLuint shader = glCreateShader(stage);
  glShaderSource(shader, 1, &source, nullptr);
  glCompileShader(shader);
  GLint compiled = GL_FALSE;
  char log[1024] = "";
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  glGetShaderInfoLog(shader, sizeof log, nullptr, log);
  require(compiled == GL_TRUE, log);
  glAttachShader(program, shader);
  glDeleteShader(shader);
}

inline GLuint link_program(const char* vertex_source, const char* fragment_source) {
  const GLuint program = glCreateProgram();
  attach_shader(program, GL_VERTEX_SHADER, vertex_source);
  attach_shader(program, GL_FRAGMENT_SHADER, fragment_source);
  glLinkProgram(program);
  GLint linked = GL_FALSE;
  glGetProgramiv(program, GL_LINK_STATUS, &linked);
  require(linked == GL_TRUE, "a program does not link");
  return program;
}

/// GL takes offsets into buffers as pointers.
inline const void* at_offset(std::size_t offset) { return reinterpret_cast<const void*>(offset); }

}  // namespace example
