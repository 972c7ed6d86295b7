// A device on the context that the application has made current.

#include "backends/gl/interop/borrowed_context.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <random>
#include <runnel/gl.hpp>
#include <string>
#include <thread>

#include "backends/gl/context/egl.hpp"
#include "backends/gl/context/process_exit.hpp"
#include "backends/gl/run/driver.hpp"
#include "runtime/measure/instruments.hpp"

namespace runnel::gl {
namespace {

/// EGL or GLX, if the application has loaded it and has a context of it current.
struct WindowSystem {
  void* (*current_context)() = nullptr;
  Context::Function (*find_function)(const char*) = nullptr;
};

WindowSystem current_window_system() {
  constexpr const char* kSystems[][3] = {{kEglLibrary, "eglGetCurrentContext", "eglGetProcAddress"},
                                         {"libGLX.so.0", "glXGetCurrentContext", "glXGetProcAddressARB"},
                                         {"libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"}};
  for (const auto& [file, current, find] : kSystems) {
    if (void* library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD)) {
      const WindowSystem system{
          reinterpret_cast<decltype(WindowSystem::current_context)>(dlsym(library, current)),
          reinterpret_cast<decltype(WindowSystem::find_function)>(dlsym(library, find))};
      if (system.current_context != nullptr && system.find_function != nullptr &&
          system.current_context() != nullptr) {
        return system;  // The library stays loaded, since the device may outlive a toolkit's hold on it.
      }
      dlclose(library);
    }
  }
  return {};
}

/// Tells a context from all others. A handle does not: a new context often gets a destroyed one's.
struct Identity {
  void* handle = nullptr;  ///< Null if the window system is not known.
  GLuint marker = 0;       ///< A shader that is never compiled, and whose source is `token`.
  std::string token;
};

/// The objects of a device that ended while its context was out of reach.
struct Bequest {
  Identity context;
  std::vector<Orphan> objects;
};

/// Their contexts may be gone, so only the latest are kept.
constexpr std::size_t kMaxBequests = 32;

struct Bequests {
  std::mutex mutex;
  std::vector<Bequest> waiting;
};

Bequests& bequests() {
  static auto* const all = new Bequests;  // Never freed, so static destructors may use it.
  return *all;
}

class BorrowedContext final : public Context {
 public:
  explicit BorrowedContext(FunctionLoader loader)
      : system_(current_window_system()), loader_(std::move(loader)) {
    const auto get_string =
        loader_ || system_.find_function != nullptr ? find<PFNGLGETSTRINGPROC>("glGetString") : nullptr;
    const auto* version =
        get_string != nullptr ? reinterpret_cast<const char*>(get_string(GL_VERSION)) : nullptr;
    if (version == nullptr) {
      throw DeviceError(
          "no GL context is current on this thread, so there is none to borrow; make it current first, and "
          "pass a function loader unless it comes from EGL or GLX");
    }
    api_ = std::string_view(version).starts_with("OpenGL ES") ? Api::kGles : Api::kGl;
    const int major = std::atoi(version + (api_ == Api::kGles ? std::string_view("OpenGL ES").size() : 0));
    is_shader_ = find<PFNGLISSHADERPROC>("glIsShader");
    get_shader_source_ = find<PFNGLGETSHADERSOURCEPROC>("glGetShaderSource");
    delete_shader_ = find<PFNGLDELETESHADERPROC>("glDeleteShader");
    if (major < 3 || is_shader_ == nullptr || get_shader_source_ == nullptr) {
      throw DeviceError(
          fmt::format("Runnel needs OpenGL 3.3 or OpenGL ES 3.0, and the current context is {}", version));
    }
    (void)driver_is_shutting_down();
    mark();
    settle_bequests();
  }
  BorrowedContext(const BorrowedContext&) = delete;
  BorrowedContext& operator=(const BorrowedContext&) = delete;

  ~BorrowedContext() override {
    Bequest bequest{identity_, std::move(orphans_)};
    if (std::this_thread::get_id() == thread_ && is_current(identity_)) {
      settle(bequest);
    } else if (identity_.handle != nullptr) {
      const std::lock_guard lock(bequests().mutex);
      std::vector<Bequest>& waiting = bequests().waiting;
      if (waiting.size() == kMaxBequests) {
        waiting.erase(waiting.begin());
      }
      waiting.push_back(std::move(bequest));
    }
  }

  [[nodiscard]] Api api() const override { return api_; }
  [[nodiscard]] Function find_function(const char* name) const override {
    return loader_ ? loader_(name) : system_.find_function(name);
  }
  [[nodiscard]] bool is_borrowed() const override { return true; }

  void require_thread() const override {
    refuse_forked_child();
    if (std::this_thread::get_id() != thread_) {
      throw DeviceError("a device on a borrowed GL context works only on the thread that borrowed it");
    }
  }

  void require_current() const override {
    require_thread();
    if (!is_current(identity_)) {
      if (is_lost()) {
        throw DeviceLostError("the borrowed GL context was lost; make a new one, and borrow that");
      }
      throw DeviceError(
          "the GL context that this device borrowed is not current, or is between glBegin and glEnd; make it "
          "current again or, if it was destroyed, borrow the new one");
    }
  }

  void enter() override { require_current(); }
  void leave() noexcept override {}
  void keep(const Orphan& orphan) override { orphans_.push_back(orphan); }

 private:
  template <typename Pointer>
  [[nodiscard]] Pointer find(const char* name) const {
    return reinterpret_cast<Pointer>(find_function(name));
  }

  [[nodiscard]] void* current_handle() const {
    return system_.current_context != nullptr ? system_.current_context() : nullptr;
  }

  void mark() {
    std::random_device entropy;
    identity_ = {current_handle(), find<PFNGLCREATESHADERPROC>("glCreateShader")(GL_VERTEX_SHADER),
                 fmt::format("// Runnel {:08x}{:08x}", entropy(), entropy())};
    const char* source = identity_.token.c_str();
    find<PFNGLSHADERSOURCEPROC>("glShaderSource")(identity_.marker, 1, &source, nullptr);
  }

  [[nodiscard]] bool is_current(const Identity& context) const {
    if (driver_is_shutting_down() || current_handle() != context.handle ||
        is_shader_(context.marker) != GL_TRUE) {
      return false;
    }
    std::array<char, 32> source{};
    get_shader_source_(context.marker, source.size(), nullptr, source.data());
    return context.token == source.data();
  }

  /// A lost context answers no query. Only then is its error read, which would clear one of the
  /// application's.
  [[nodiscard]] bool is_lost() const {
    if (driver_is_shutting_down() || current_handle() != identity_.handle) {
      return false;
    }
    GLint version = 0;
    find<PFNGLGETINTEGERVPROC>("glGetIntegerv")(GL_MAJOR_VERSION, &version);
    return version == 0 && find<PFNGLGETERRORPROC>("glGetError")() == GL_CONTEXT_LOST;
  }

  void settle(const Bequest& bequest) const {
    for (const Orphan& orphan : bequest.objects) {
      orphan();
    }
    delete_shader_(bequest.context.marker);
  }

  void settle_bequests() const {
    const std::lock_guard lock(bequests().mutex);
    std::erase_if(bequests().waiting, [&](const Bequest& bequest) {
      const bool ours = is_current(bequest.context);
      if (ours) {
        settle(bequest);
      }
      return ours;
    });
  }

  WindowSystem system_;
  FunctionLoader loader_;
  std::thread::id thread_ = std::this_thread::get_id();
  Api api_ = Api::kGl;
  PFNGLISSHADERPROC is_shader_ = nullptr;
  PFNGLGETSHADERSOURCEPROC get_shader_source_ = nullptr;
  PFNGLDELETESHADERPROC delete_shader_ = nullptr;
  Identity identity_;
  std::vector<Orphan> orphans_;
};

}  // namespace

Device open_borrowed(const FunctionLoader& loader, const DeviceOptions& options, StageRunners stages) {
  Settings settings = resolve_settings(options);
  if (settings.backend == Backend::kCpu) {
    throw ArgumentError(
        "a borrowed GL context has no cpu backend; ask for fragment, compute or auto, in the options or in "
        "RUNNEL_BACKEND");
  }
  claim_driver();
  auto context = std::make_unique<BorrowedContext>(loader);
  if (options.api.value_or(Api::kAuto) != Api::kAuto && options.api != context->api()) {
    throw DeviceError(fmt::format("the options ask for {}, but the current context is {}",
                                  api_name(settings.api), api_name(context->api())));
  }
  settings.api = context->api();
  auto driver = std::make_unique<GlDriver>(std::move(context), settings, stages);
  // These probes draw, which a later occlusion query would rule out.
  (void)driver->loop_cap();
  driver->probe_multiply_add();
  return make_device(std::move(driver), settings);
}

}  // namespace runnel::gl
