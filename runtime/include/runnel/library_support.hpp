#pragma once

// For libraries of algorithms, Runnel's own among them.

#include <memory>
#include <mutex>
#include <runnel/device.hpp>
#include <runnel/kernel.hpp>
#include <string_view>
#include <typeinfo>

namespace runnel {

/// Throws the ArgumentError that a call would, if the stream cannot be used so now: its handle forbids that,
/// or it is mapped or released. Work of several calls asks first, so that a refusal changes nothing.
RUNNEL_EXPORT void require_access(const AnyStream& stream, AccessMode use);

/// Sets a stream to zeros if any of it holds a failure, and otherwise leaves it as it is. A scatter keeps the
/// failures of its array, so call this just before kernels that scatter to every element.
/// Runs the recorded work that uses the stream.
RUNNEL_EXPORT void reset_if_failed(const AnyStream& stream);

/// Throws the CompileError that launching this reduction would, if it seems not to be associative.
RUNNEL_EXPORT void require_associative(const Kernel& reduction);

/// While it lives, other threads' calls on the device wait. Hold one around work of several calls that must
/// look like one, or around a mapping that would make their calls throw. Locks may nest, and end on the
/// thread that made them. Meanwhile, never wait for a thread that uses the device, and use several devices
/// only in one order.
class RUNNEL_EXPORT DeviceLock {
 public:
  explicit DeviceLock(Device device);
  DeviceLock(const DeviceLock&) = delete;
  DeviceLock& operator=(const DeviceLock&) = delete;

 private:
  Device device_;  ///< Declared first, since it must outlive the lock.
  std::unique_lock<std::recursive_mutex> lock_;
};

/// While it lives, profiles and reports put the thread's work under this name, unless an outer one has named
/// it. What the thread reads back meanwhile is no result of the program. The name must outlive it.
class RUNNEL_EXPORT NamedCall {
 public:
  explicit NamedCall(std::string_view name);
  NamedCall(const NamedCall&) = delete;
  NamedCall& operator=(const NamedCall&) = delete;
  ~NamedCall();

 private:
  bool is_outermost_;
};

namespace detail {
[[nodiscard]] RUNNEL_EXPORT std::shared_ptr<void> device_local(const Device& device,
                                                               const std::type_info& type,
                                                               std::shared_ptr<void> (*make)(const Device&));
}  // namespace detail

/// The device's one T, such as a cache of tables, which is made on first use. The device lets go of it when
/// it closes or runs out of memory, and the next call then makes another. The result keeps T and the device
/// alive.
///
/// T is constructed from a `Device` that does not keep the device open, and neither do streams made with
/// it. Keep those inside T: they must not outlive the device. T guards itself against other threads.
template <typename T>
[[nodiscard]] std::shared_ptr<T> device_local(const Device& device) {
  const auto make = [](const Device& own) -> std::shared_ptr<void> { return std::make_shared<T>(own); };
  return std::static_pointer_cast<T>(detail::device_local(device, typeid(T), make));
}

}  // namespace runnel
