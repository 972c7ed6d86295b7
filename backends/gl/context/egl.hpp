#pragma once

// EGL is loaded at run time, so that a program starts on a machine without it.

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include <memory>
#include <string>
#include <string_view>

#include "backends/gl/context/context.hpp"

namespace runnel::gl {

inline constexpr const char* kEglLibrary = "libEGL.so.1";

/// There is no Terminate: displays are shared with the application, and it would end their contexts too.
struct Egl {
  /// The library stays loaded for good. Throws DeviceError with the cause and the fix.
  [[nodiscard]] static Egl load(const char* library = kEglLibrary);

  /// A GL function, or null. Before EGL 1.5, GetProcAddress need find only those of extensions.
  [[nodiscard]] Context::Function find_function(Api api, const char* name) const;

  /// The name of the calling thread's last error.
  [[nodiscard]] std::string last_error() const;

  decltype(&eglBindAPI) BindAPI = nullptr;
  decltype(&eglChooseConfig) ChooseConfig = nullptr;
  decltype(&eglCreateContext) CreateContext = nullptr;
  decltype(&eglDestroyContext) DestroyContext = nullptr;
  decltype(&eglGetCurrentContext) GetCurrentContext = nullptr;
  decltype(&eglGetCurrentDisplay) GetCurrentDisplay = nullptr;
  decltype(&eglGetCurrentSurface) GetCurrentSurface = nullptr;
  decltype(&eglGetDisplay) GetDisplay = nullptr;
  decltype(&eglGetError) GetError = nullptr;
  decltype(&eglGetProcAddress) GetProcAddress = nullptr;
  decltype(&eglInitialize) Initialize = nullptr;
  decltype(&eglMakeCurrent) MakeCurrent = nullptr;
  decltype(&eglQueryAPI) QueryAPI = nullptr;
  decltype(&eglQueryContext) QueryContext = nullptr;
  decltype(&eglQueryString) QueryString = nullptr;

  // Null without their extensions.
  PFNEGLGETPLATFORMDISPLAYEXTPROC GetPlatformDisplay = nullptr;
  PFNEGLQUERYDEVICESEXTPROC QueryDevices = nullptr;
  PFNEGLQUERYDEVICESTRINGEXTPROC QueryDeviceString = nullptr;
};

/// Whether a list of names with spaces between them, which may be null, holds this one.
[[nodiscard]] bool has_extension(const char* list, std::string_view name);

/// A context that only Runnel uses, of the highest version on offer and with no surface.
/// Throws DeviceError if the display has nothing from OpenGL 3.3 or OpenGL ES 3.0 up.
[[nodiscard]] std::unique_ptr<Context> create_private_context(const Egl& egl, EGLDisplay display, Api api);

}  // namespace runnel::gl
