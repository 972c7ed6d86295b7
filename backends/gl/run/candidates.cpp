#include "backends/gl/run/candidates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <runnel/error.hpp>
#include <utility>

#include "backends/gl/context/egl.hpp"
#include "backends/gl/context/process_exit.hpp"
#include "backends/gl/context/unreachable.hpp"
#include "backends/gl/run/driver.hpp"

namespace runnel::gl {
namespace {

/// A way to reach a display.
struct Adapter {
  std::string name;
  EGLenum platform = EGL_NONE;  ///< EGL_NONE stands for the default display.
  EGLDeviceEXT device = EGL_NO_DEVICE_EXT;
  bool software = false;
  bool nvidia = false;
};

class UnavailableCandidate final : public Candidate {
 public:
  UnavailableCandidate(std::string label, std::string reason)
      : label_(std::move(label)), reason_(std::move(reason)) {}

  [[nodiscard]] DeviceClass device_class() const override { return DeviceClass::kGpu; }
  [[nodiscard]] std::string label() const override { return label_; }
  [[nodiscard]] std::unique_ptr<Driver> open(const Settings& /*settings*/) const override {
    throw DeviceError(reason_);
  }

 private:
  std::string label_;
  std::string reason_;
};

class EglCandidate final : public Candidate {
 public:
  EglCandidate(const Egl& egl, Adapter adapter, Api api, StageRunners stages)
      : egl_(egl), adapter_(std::move(adapter)), api_(api), stages_(stages) {}

  [[nodiscard]] DeviceClass device_class() const override {
    if (adapter_.software) {
      return DeviceClass::kSoftwareDriver;
    }
    return api_ == Api::kGles ? DeviceClass::kGpuFallback : DeviceClass::kGpu;
  }

  [[nodiscard]] std::string label() const override {
    return fmt::format("{} on {}", api_name(api_), adapter_.name);
  }

  [[nodiscard]] std::unique_ptr<Driver> open(const Settings& settings) const override {
    if (settings.backend == Backend::kCpu) {
      throw DeviceError("the cpu backend was asked for, and this is a GL device");
    }
    if (settings.api != Api::kAuto && settings.api != api_) {
      throw DeviceError(fmt::format("{} was asked for", api_name(settings.api)));
    }
    const ExitHold hold;
    claim_driver();
    auto driver =
        std::make_unique<GlDriver>(create_private_context(egl_, open_display(), api_), settings, stages_);
    // Otherwise `auto` would rank a software driver as hardware, ahead of the CPU backend.
    if (driver->info().software && !adapter_.software && adapter_.device != EGL_NO_DEVICE_EXT) {
      throw DeviceError(
          fmt::format("EGL has no hardware driver for it and offers {} instead; install the "
                      "vendor's driver, or unset LIBGL_ALWAYS_SOFTWARE",
                      driver->info().name));
    }
    return driver;
  }

 private:
  [[nodiscard]] EGLDisplay open_display() const {
    EGLDisplay display = adapter_.platform == EGL_NONE
                             ? egl_.GetDisplay(EGL_DEFAULT_DISPLAY)
                             : egl_.GetPlatformDisplay(adapter_.platform, adapter_.device, nullptr);
    if (display == EGL_NO_DISPLAY || egl_.Initialize(display, nullptr, nullptr) == EGL_FALSE) {
      throw DeviceError(
          fmt::format("EGL found no driver that starts ({}); install the GPU vendor's, or Mesa's "
                      "with 'apt install libegl-mesa0 libgl1-mesa-dri'",
                      egl_.last_error()));
    }
    return display;
  }

  Egl egl_;
  Adapter adapter_;
  Api api_;
  StageRunners stages_;
};

Adapter describe_device(const Egl& egl, EGLDeviceEXT device, std::size_t index) {
  const char* extensions = egl.QueryDeviceString(device, EGL_EXTENSIONS);
  Adapter adapter{.name = fmt::format("EGL device {}", index),
                  .platform = EGL_PLATFORM_DEVICE_EXT,
                  .device = device,
                  .software = has_extension(extensions, "EGL_MESA_device_software"),
                  .nvidia = has_extension(extensions, "EGL_NV_device_cuda")};
  if (adapter.software) {
    adapter.name = "Mesa's software device";
  } else if (has_extension(extensions, "EGL_EXT_device_drm")) {
    if (const char* file = egl.QueryDeviceString(device, EGL_DRM_DEVICE_FILE_EXT)) {
      adapter.name = file;
    }
  }
  return adapter;
}

/// Hardware first. Empty if this EGL cannot list devices.
std::vector<Adapter> list_devices(const Egl& egl) {
  EGLint count = 0;
  if (egl.QueryDevices == nullptr || egl.QueryDevices(0, nullptr, &count) == EGL_FALSE || count == 0) {
    return {};
  }
  std::vector<EGLDeviceEXT> devices(count);
  if (egl.QueryDevices(count, devices.data(), &count) == EGL_FALSE) {
    return {};
  }
  std::vector<Adapter> adapters;
  adapters.reserve(count);
  for (EGLint index = 0; index < count; ++index) {
    adapters.push_back(describe_device(egl, devices[index], index));
  }
  std::stable_partition(adapters.begin(), adapters.end(), [](const Adapter& each) { return !each.software; });
  return adapters;
}

/// For an EGL that lists no devices, as on many small boards. Only opening it would show whether it
/// is hardware; the surfaceless platform is Mesa's, which lists every GPU that it can drive.
Adapter fallback_adapter(const Egl& egl) {
  if (egl.GetPlatformDisplay != nullptr &&
      has_extension(egl.QueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS), "EGL_MESA_platform_surfaceless")) {
    return {
        .name = "the surfaceless EGL display", .platform = EGL_PLATFORM_SURFACELESS_MESA, .software = true};
  }
  return {.name = "the default EGL display"};
}

}  // namespace

void add_candidates(Candidates& candidates, StageRunners stages, const char* egl_library) {
  Egl egl;
  std::optional<ExitHold> hold;
  try {
    hold.emplace();
    egl = Egl::load(egl_library);
  } catch (const DeviceError& error) {
    candidates.push_back(std::make_unique<UnavailableCandidate>("OpenGL", error.what()));
    return;
  }
  std::vector<Adapter> adapters = list_devices(egl);
  if (adapters.empty()) {
    adapters.push_back(fallback_adapter(egl));
  }
  ListedGpus listed;
  for (const Adapter& adapter : adapters) {
    listed.any |= !adapter.software;
    listed.nvidia |= adapter.nvidia;
    for (const Api api : {Api::kGl, Api::kGles}) {
      candidates.push_back(std::make_unique<EglCandidate>(egl, adapter, api, stages));
    }
  }
  for (const UnreachableGpu& gpu : find_unreachable_gpus(listed)) {
    candidates.push_back(std::make_unique<UnavailableCandidate>("the GPU at " + gpu.node, gpu.reason));
  }
}

}  // namespace runnel::gl
