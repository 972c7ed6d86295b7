#pragma once

// Which device each thread uses, from BRT_RUNTIME, BRT_ADAPTER and the program's own choice.

#include <runnel/device.hpp>
#include <string>
#include <utility>
#include <vector>

namespace runnel::bridge {

/// An open device. Threads that ask for the same one share it, so streams pass between them.
/// It is never closed, because static destructors may still use it.
class Runtime {
 public:
  explicit Runtime(Device device) : device_(std::move(device)) {}
  [[nodiscard]] const Device& device() const { return device_; }

 private:
  Device device_;
};

/// The runtime that a BRT_RUNTIME value names; null or empty means that variable itself.
/// RUNNEL_BACKEND and RUNNEL_DEVICE win over the name. Throws Error.
[[nodiscard]] Runtime& open_runtime(const char* name);

/// A runtime in the desktop OpenGL context that is current on this thread, if there is one that will do,
/// and the name and the environment leave the choice of a GL device open. Otherwise `open_runtime`.
[[nodiscard]] Runtime& open_runtime_in_current_context(const char* name);

[[nodiscard]] bool is_in_programs_context(const Device& device);

/// The calling thread's runtime, or null.
[[nodiscard]] Runtime*& thread_runtime();

/// The calling thread's device, which is opened if need be.
[[nodiscard]] const Device& thread_device();

/// A BRT_RUNTIME value for each GL device that works, best first.
[[nodiscard]] const std::vector<std::string>& gl_targets();

/// A T that outlives all static destructors.
template <typename T>
[[nodiscard]] T& immortal() {
  static T* const instance = new T();
  return *instance;
}

}  // namespace runnel::bridge
