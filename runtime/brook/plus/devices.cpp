#include <string_view>

#include "runtime/brook/plus/stream.hpp"
#include "runtime/brook/runtime.hpp"

namespace runnel::bridge {
namespace {

thread_local brook::Device* thread_choice = nullptr;

/// The GL devices, then the CPU.
std::span<brook::Device> all_devices() {
  static auto* const devices = [] {
    auto* list = new std::vector<brook::Device>();
    StickyErrors().guard(brook::BR_ERROR_NOT_SUPPORTED, [&] {
      for (const std::string& target : gl_targets()) {
        list->emplace_back("cal", target.c_str());
      }
    });
    list->emplace_back("cpu", "cpu");
    return list;
  }();
  return *devices;
}

}  // namespace

brook::Device* chosen_device() { return thread_choice; }

const Device& plus_device() {
  if (thread_choice != nullptr && thread_runtime() == nullptr) {
    thread_runtime() = &open_runtime(thread_choice->getTarget());
  }
  return thread_device();
}

}  // namespace runnel::bridge

namespace brook {
inline namespace plus {

using namespace runnel::bridge;

Device* getDevices(const char* type, unsigned int* count) {
  const std::string_view wanted = type != nullptr ? type : "all";
  const std::span<Device> all = all_devices();
  std::span<Device> found;
  if (wanted == "all") {
    found = all;
  } else if (wanted == "cal") {
    found = all.first(all.size() - 1);
  } else if (wanted == "cpu") {
    found = all.last(1);
  }
  if (count != nullptr) {
    *count = found.size();
  }
  return found.empty() ? nullptr : found.data();
}

Device* useDevices(Device* devices, unsigned int count, unsigned int* old_count) {
  Device* old = thread_choice;
  if (old_count != nullptr) {
    *old_count = old != nullptr ? 1 : 0;
  }
  // The device opens with the next stream, which can then carry a failure.
  thread_choice = count != 0 ? devices : nullptr;
  thread_runtime() = nullptr;
  return old;
}

}  // namespace plus
}  // namespace brook
