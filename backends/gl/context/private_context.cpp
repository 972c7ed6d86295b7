#include <dlfcn.h>
#include <fmt/format.h>

#include <map>
#include <mutex>
#include <optional>
#include <runnel/error.hpp>
#include <span>
#include <vector>

#include "backends/gl/context/debug_output.hpp"
#include "backends/gl/context/egl.hpp"
#include "backends/gl/context/process_exit.hpp"

namespace runnel::gl {
namespace {

struct Version {
  EGLint major;
  EGLint minor;
};

// Highest first, since some drivers give exactly the version that is asked for.
constexpr Version kGlVersions[] = {{4, 6}, {4, 5}, {4, 4}, {4, 3}, {4, 2}, {4, 1}, {4, 0}, {3, 3}};
constexpr Version kGlesVersions[] = {{3, 2}, {3, 1}, {3, 0}};

EGLenum egl_api(Api api) { return api == Api::kGles ? EGL_OPENGL_ES_API : EGL_OPENGL_API; }

/// The application's GLX context. While one is current, the thread cannot take an EGL context.
class GlxBinding {
 public:
  /// Returns whether the thread had one.
  bool release() {
    void* library = dlopen("libGLX.so.0", RTLD_NOW | RTLD_NOLOAD);
    if (library == nullptr) {
      return false;
    }
    context_ = call<void*>(library, "glXGetCurrentContext");
    if (context_ != nullptr) {
      display_ = call<void*>(library, "glXGetCurrentDisplay");
      draw_ = call<Drawable>(library, "glXGetCurrentDrawable");
      read_ = call<Drawable>(library, "glXGetCurrentReadDrawable");
      make_current_ = reinterpret_cast<MakeCurrent>(dlsym(library, "glXMakeContextCurrent"));
      make_current_(display_, 0, 0, nullptr);
    }
    dlclose(library);
    return context_ != nullptr;
  }

  void restore() noexcept {
    if (context_ != nullptr) {
      make_current_(display_, draw_, read_, context_);
      context_ = nullptr;
    }
  }

 private:
  using Drawable = unsigned long;
  using MakeCurrent = int (*)(void*, Drawable, Drawable, void*);

  template <typename Result>
  static Result call(void* library, const char* name) {
    return reinterpret_cast<Result (*)()>(dlsym(library, name))();
  }

  MakeCurrent make_current_ = nullptr;
  void* display_ = nullptr;
  void* context_ = nullptr;
  Drawable draw_ = 0;
  Drawable read_ = 0;
};

/// Contexts that closed devices have passed on. They hold no objects.
class SpareContexts {
 public:
  [[nodiscard]] static SpareContexts& all() {
    static auto* const spares = new SpareContexts;  // Never freed, so static destructors may use it.
    return *spares;
  }

  void add(EGLDisplay display, Api api, EGLContext context) {
    const std::lock_guard lock(mutex_);
    contexts_[{display, api}].push_back(context);
  }

  /// The one that was added last, or EGL_NO_CONTEXT.
  [[nodiscard]] EGLContext take(EGLDisplay display, Api api) {
    const std::lock_guard lock(mutex_);
    std::vector<EGLContext>& spares = contexts_[{display, api}];
    if (spares.empty()) {
      return EGL_NO_CONTEXT;
    }
    EGLContext latest = spares.back();
    spares.pop_back();
    return latest;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<EGLDisplay, Api>, std::vector<EGLContext>> contexts_;
};

class PrivateContext final : public Context {
 public:
  PrivateContext(const Egl& egl, EGLDisplay display, EGLContext context, Api api)
      : egl_(egl), display_(display), context_(context), api_(api) {
    (void)driver_is_shutting_down();
  }
  PrivateContext(const PrivateContext&) = delete;
  PrivateContext& operator=(const PrivateContext&) = delete;
  ~PrivateContext() override {
    if (is_passed_on_) {
      SpareContexts::all().add(display_, api_, context_);
      return;
    }
    try {
      const ExitHold hold;
      egl_.DestroyContext(display_, context_);
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): it ends with the process.
    }
  }

  [[nodiscard]] Api api() const override { return api_; }
  [[nodiscard]] Function find_function(const char* name) const override {
    return egl_.find_function(api_, name);
  }

  void enter() override {
    hold_.emplace();
    caller_.api = egl_.QueryAPI();
    egl_.BindAPI(egl_api(api_));  // OpenGL and OpenGL ES have one current context between them.
    caller_.context = egl_.GetCurrentContext();
    caller_.display = egl_.GetCurrentDisplay();
    caller_.draw = egl_.GetCurrentSurface(EGL_DRAW);
    caller_.read = egl_.GetCurrentSurface(EGL_READ);
    if (take() || (caller_glx_.release() && take())) {
      return;
    }
    const std::string reason = egl_.last_error();
    caller_glx_.restore();
    egl_.BindAPI(caller_.api);
    hold_.reset();
    if (reason == "EGL_CONTEXT_LOST") {
      throw DeviceLostError("the GL context was lost, and all its streams with it; open a new device");
    }
    throw DeviceError(fmt::format("the device's GL context cannot be made current ({})", reason));
  }

  void leave() noexcept override {
    if (caller_.context == EGL_NO_CONTEXT ||
        egl_.MakeCurrent(caller_.display, caller_.draw, caller_.read, caller_.context) == EGL_FALSE) {
      egl_.MakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    }
    egl_.BindAPI(caller_.api);
    caller_glx_.restore();
    hold_.reset();
  }

  void require_thread() const override { refuse_forked_child(); }
  void require_current() const override { refuse_forked_child(); }

  void pass_on(bool wanted) noexcept override { is_passed_on_ = wanted; }

 private:
  struct EglBinding {
    EGLenum api = EGL_NONE;
    EGLContext context = EGL_NO_CONTEXT;
    EGLDisplay display = EGL_NO_DISPLAY;
    EGLSurface draw = EGL_NO_SURFACE;
    EGLSurface read = EGL_NO_SURFACE;
  };

  [[nodiscard]] bool take() const {
    return egl_.MakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_) == EGL_TRUE;
  }

  Egl egl_;
  EGLDisplay display_;
  EGLContext context_;
  Api api_;
  bool is_passed_on_ = false;
  EglBinding caller_;
  GlxBinding caller_glx_;
  std::optional<ExitHold> hold_;
};

EGLConfig choose_config(const Egl& egl, EGLDisplay display, Api api) {
  EGLConfig config = EGL_NO_CONFIG_KHR;
  if (!has_extension(egl.QueryString(display, EGL_EXTENSIONS), "EGL_KHR_no_config_context")) {
    const EGLint renderable = api == Api::kGles ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT;
    const EGLint wanted[] = {EGL_RENDERABLE_TYPE, renderable, EGL_SURFACE_TYPE, 0, EGL_NONE};
    EGLint count = 0;
    egl.ChooseConfig(display, wanted, &config, 1, &count);
  }
  return config;
}

EGLContext create_highest(const Egl& egl, EGLDisplay display, Api api) {
  const bool gles = api == Api::kGles;
  EGLConfig config = choose_config(egl, display, api);
  // Only a debug context has to report anything.
  const bool debugs = gl_errors_are_fatal() &&
                      has_extension(egl.QueryString(display, EGL_EXTENSIONS), "EGL_KHR_create_context");
  for (const auto [major, minor] : gles ? std::span<const Version>(kGlesVersions) : kGlVersions) {
    // A context only learns of a reset if it asks to, which not every driver allows.
    for (const bool hears_of_resets : {true, false}) {
      std::vector<EGLint> attributes = {EGL_CONTEXT_MAJOR_VERSION, major, EGL_CONTEXT_MINOR_VERSION, minor};
      if (!gles) {
        attributes.insert(attributes.end(),
                          {EGL_CONTEXT_OPENGL_PROFILE_MASK, EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT});
      }
      if (debugs) {
        attributes.insert(attributes.end(), {EGL_CONTEXT_FLAGS_KHR, EGL_CONTEXT_OPENGL_DEBUG_BIT_KHR});
      }
      if (hears_of_resets) {
        attributes.insert(attributes.end(), {gles ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT
                                                  : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY,
                                             EGL_LOSE_CONTEXT_ON_RESET});
      }
      attributes.push_back(EGL_NONE);
      if (EGLContext context = egl.CreateContext(display, config, EGL_NO_CONTEXT, attributes.data())) {
        return context;
      }
    }
  }
  return EGL_NO_CONTEXT;
}

/// EGL 1.5 has that in its core, and need not list the extension.
bool works_without_surfaces(const Egl& egl, EGLDisplay display) {
  const char* version = egl.QueryString(display, EGL_VERSION);
  return (version != nullptr && std::string_view(version) >= "1.5") ||
         has_extension(egl.QueryString(display, EGL_EXTENSIONS), "EGL_KHR_surfaceless_context");
}

}  // namespace

std::unique_ptr<Context> create_private_context(const Egl& egl, EGLDisplay display, Api api) {
  if (!works_without_surfaces(egl, display)) {
    throw DeviceError("its driver cannot work without a window (it lacks EGL_KHR_surfaceless_context)");
  }
  // The application may have ended the display since, and its contexts with it.
  while (EGLContext spare = SpareContexts::all().take(display, api)) {
    if (EGLint unused = 0; egl.QueryContext(display, spare, EGL_CONTEXT_CLIENT_TYPE, &unused) == EGL_TRUE) {
      return std::make_unique<PrivateContext>(egl, display, spare, api);
    }
  }
  const EGLenum callers_api = egl.QueryAPI();
  EGLContext context =
      egl.BindAPI(egl_api(api)) == EGL_TRUE ? create_highest(egl, display, api) : EGL_NO_CONTEXT;
  const std::string reason = egl.last_error();
  egl.BindAPI(callers_api);
  if (context == EGL_NO_CONTEXT) {
    throw DeviceError(fmt::format("its driver offers no context of {} or later ({})",
                                  api == Api::kGles ? "OpenGL ES 3.0" : "OpenGL 3.3", reason));
  }
  return std::make_unique<PrivateContext>(egl, display, context, api);
}

}  // namespace runnel::gl
