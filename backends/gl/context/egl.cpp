#include "backends/gl/context/egl.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <iterator>
#include <runnel/error.hpp>

namespace runnel::gl {

bool has_extension(const char* list, std::string_view name) {
  return list != nullptr && fmt::format(" {} ", list).find(fmt::format(" {} ", name)) != std::string::npos;
}

Egl Egl::load(const char* library) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw DeviceError(
        fmt::format("EGL cannot be loaded ({}); install it and a driver, on Debian and Ubuntu with "
                    "'apt install libegl1 libegl-mesa0 libgl1-mesa-dri', or use the cpu backend",
                    dlerror()));
  }
  const auto require = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (function == nullptr) {
      throw DeviceError(fmt::format("{} is not an EGL 1.4 library: it lacks {}", library, name));
    }
  };
  Egl egl;
  require(egl.BindAPI, "eglBindAPI");
  require(egl.ChooseConfig, "eglChooseConfig");
  require(egl.CreateContext, "eglCreateContext");
  require(egl.DestroyContext, "eglDestroyContext");
  require(egl.GetCurrentContext, "eglGetCurrentContext");
  require(egl.GetCurrentDisplay, "eglGetCurrentDisplay");
  require(egl.GetCurrentSurface, "eglGetCurrentSurface");
  require(egl.GetDisplay, "eglGetDisplay");
  require(egl.GetError, "eglGetError");
  require(egl.GetProcAddress, "eglGetProcAddress");
  require(egl.Initialize, "eglInitialize");
  require(egl.MakeCurrent, "eglMakeCurrent");
  require(egl.QueryAPI, "eglQueryAPI");
  require(egl.QueryContext, "eglQueryContext");
  require(egl.QueryString, "eglQueryString");

  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(egl.GetProcAddress(name));
  };
  const char* extensions = egl.QueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  if (has_extension(extensions, "EGL_EXT_platform_base")) {
    find(egl.GetPlatformDisplay, "eglGetPlatformDisplayEXT");
  }
  if (egl.GetPlatformDisplay != nullptr && has_extension(extensions, "EGL_EXT_platform_device")) {
    find(egl.QueryDevices, "eglQueryDevicesEXT");
    find(egl.QueryDeviceString, "eglQueryDeviceStringEXT");
  }
  return egl;
}

Context::Function Egl::find_function(Api api, const char* name) const {
  if (const Context::Function function = GetProcAddress(name)) {
    return function;
  }
  // It stays loaded for good.
  void* library = dlopen(api == Api::kGles ? "libGLESv2.so.2" : "libGL.so.1", RTLD_LAZY | RTLD_LOCAL);
  return library != nullptr ? reinterpret_cast<Context::Function>(dlsym(library, name)) : nullptr;
}

std::string Egl::last_error() const {
  // In the order of their codes.
  constexpr const char* kNames[] = {"no reason given",   "EGL_NOT_INITIALIZED",     "EGL_BAD_ACCESS",
                                    "EGL_BAD_ALLOC",     "EGL_BAD_ATTRIBUTE",       "EGL_BAD_CONFIG",
                                    "EGL_BAD_CONTEXT",   "EGL_BAD_CURRENT_SURFACE", "EGL_BAD_DISPLAY",
                                    "EGL_BAD_MATCH",     "EGL_BAD_NATIVE_PIXMAP",   "EGL_BAD_NATIVE_WINDOW",
                                    "EGL_BAD_PARAMETER", "EGL_BAD_SURFACE",         "EGL_CONTEXT_LOST"};
  const EGLint code = GetError();
  const auto index = static_cast<std::size_t>(code - EGL_SUCCESS);
  return index < std::size(kNames) ? kNames[index] : fmt::format("EGL error {:#x}", code);
}

}  // namespace runnel::gl
