#pragma once

// For algorithms that keep streams of their own from one call to the next.

#include <memory>
#include <runnel/device.hpp>

namespace runnel {

/// A handle whose streams do not keep the device open. They must die in a workspace, or before it.
[[nodiscard]] Device unowned(const Device& device);

/// The object that `make` gave the first time that this device was asked for it.
[[nodiscard]] void* workspace(const Device& device, std::shared_ptr<void> (*make)());

/// The device's own T, which dies just before it does. Its streams are made on `unowned(device)`.
template <typename T>
[[nodiscard]] T& workspace(const Device& device) {
  return *static_cast<T*>(workspace(device, []() -> std::shared_ptr<void> { return std::make_shared<T>(); }));
}

/// For a device that is closing.
void drop_workspaces(const detail::DeviceState& device);

/// Declares that the next calls scatter to every element before any is read, so that a failure which
/// the stream holds does not pass to them. Runs the recorded work that uses it. A view stays as it is.
void forget_failure(const AnyStream& stream);

}  // namespace runnel
