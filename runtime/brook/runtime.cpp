#include "runtime/brook/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <iterator>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <runnel/gl.hpp>
#include <string_view>

namespace runnel::bridge {
namespace {

constexpr std::string_view kGpuNames[] = {"ogl", "gles", "dx9", "ctm", "cal"};

/// Without the carriage return that a file of settings may leave.
std::string variable(const char* name) {
  const char* value = std::getenv(name);
  std::string text = value == nullptr ? "" : value;
  return text.erase(text.find_last_not_of(" \t\r\n") + 1);
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

/// Each adapter once, since programs start a thread for each.
const std::vector<DeviceInfo>& gl_devices() {
  static const auto* const devices = [] {
    std::vector<DeviceInfo> all = Device::list({.backend = Backend::kAuto, .device = ""});
    std::erase_if(all,
                  [](const DeviceInfo& info) { return info.api == "native" || !info.unavailable.empty(); });
    const auto is_gles = [](const DeviceInfo& info) { return info.api.starts_with("OpenGL ES"); };
    auto* adapters = new std::vector<DeviceInfo>();
    std::ranges::copy_if(all, std::back_inserter(*adapters), [&](const DeviceInfo& info) {
      return std::ranges::none_of(*adapters, [&](const DeviceInfo& earlier) {
        return earlier.name == info.name && is_gles(earlier) != is_gles(info);
      });
    });
    return adapters;
  }();
  return *devices;
}

/// The value of DeviceOptions::device for an adapter: its place among the GL devices, or part of its name.
std::string gl_device(const std::string& adapter) {
  std::size_t place = adapter.empty() ? 0 : SIZE_MAX;  // Stays if the number overflows.
  const char* const end = adapter.data() + adapter.size();
  if (!adapter.empty() && std::from_chars(adapter.data(), end, place).ptr != end) {
    return adapter;
  }
  if (gl_devices().empty()) {
    throw DeviceError("a GPU runtime was asked for, but no GL device works; 'runnel devices' says why");
  }
  if (place >= gl_devices().size()) {
    throw DeviceError(
        fmt::format("there is no adapter {}; the last GL device is {}", adapter, gl_devices().size() - 1));
  }
  return std::to_string(gl_devices()[place].index);
}

DeviceOptions options_for(const std::string& name) {
  const std::size_t colon = std::min(name.find(':'), name.size());
  const std::string kind = lower_case(name.substr(0, colon));
  const bool gpu = std::any_of(std::begin(kGpuNames), std::end(kGpuNames),
                               [&](std::string_view known) { return kind.starts_with(known); });
  if (!gpu && kind != "cpu" && !name.empty()) {
    throw ArgumentError(
        fmt::format("unknown Brook runtime '{}'; BRT_RUNTIME takes cpu, ogl, gles, dx9, ctm or cal", name));
  }

  const std::string backend = lower_case(variable("RUNNEL_BACKEND"));
  if (backend == "cpu" || !variable("RUNNEL_DEVICE").empty()) {
    return {};
  }
  const bool backend_is_open = backend.empty() || backend == "auto";
  if (kind == "cpu") {
    return backend_is_open ? DeviceOptions{.backend = Backend::kCpu} : DeviceOptions{};
  }
  // What follows the colon may be an X display, such as ":0.0", which says nothing about the device.
  const bool names_adapter = colon + 1 < name.size() && name.find(':', colon + 1) == std::string::npos;
  const std::string adapter = names_adapter ? name.substr(colon + 1) : variable("BRT_ADAPTER");
  if (adapter.empty() && !(gpu && backend_is_open)) {
    return {};
  }
  return {.device = gl_device(adapter)};
}

struct OpenRuntimes {
  std::mutex mutex;
  std::map<std::pair<std::optional<Backend>, std::optional<std::string>>, Runtime*> by_options;
  std::map<int, Runtime> by_device;
  std::list<Runtime> borrowed;
};

}  // namespace

Runtime& open_runtime(const char* name) {
  const DeviceOptions options =
      options_for(name != nullptr && *name != '\0' ? name : variable("BRT_RUNTIME"));
  auto& open = immortal<OpenRuntimes>();
  const std::lock_guard lock(open.mutex);
  Runtime*& runtime = open.by_options[{options.backend, options.device}];
  if (runtime == nullptr) {
    const Device device = Device::open(options);
    runtime = &open.by_device.try_emplace(device.info().index, device).first->second;
  }
  return *runtime;
}

Runtime& open_runtime_in_current_context(const char* name) {
  const std::string wanted = lower_case(name != nullptr && *name != '\0' ? name : variable("BRT_RUNTIME"));
  if ((wanted.empty() || wanted == "ogl") && variable("BRT_ADAPTER").empty() &&
      variable("RUNNEL_DEVICE").empty() && lower_case(variable("RUNNEL_BACKEND")) != "cpu") {
    try {
      const Device device = gl::borrow_context({.api = Api::kGl});
      auto& open = immortal<OpenRuntimes>();
      const std::lock_guard lock(open.mutex);
      return open.borrowed.emplace_back(device);
    } catch (const DeviceError&) {
      return open_runtime(name);  // Its render data is right too, by way of the host.
    }
  }
  return open_runtime(name);
}

bool is_in_programs_context(const Device& device) {
  auto& open = immortal<OpenRuntimes>();
  const std::lock_guard lock(open.mutex);
  return std::ranges::count(open.borrowed, device, &Runtime::device) != 0;
}

Runtime*& thread_runtime() {
  thread_local Runtime* runtime = nullptr;
  return runtime;
}

const Device& thread_device() {
  Runtime*& runtime = thread_runtime();
  if (runtime == nullptr) {
    runtime = &open_runtime(nullptr);
  }
  return runtime->device();
}

const std::vector<std::string>& gl_targets() {
  static const auto* const targets = [] {
    auto* names = new std::vector<std::string>();
    for (std::size_t place = 0; place < gl_devices().size(); ++place) {
      names->push_back(fmt::format("ogl:{}", place));
    }
    return names;
  }();
  return *targets;
}

}  // namespace runnel::bridge
