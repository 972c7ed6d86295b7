#include <map>
#include <mutex>
#include <runnel/library_support.hpp>
#include <typeindex>
#include <vector>

#include "runtime/launch/calls/call.hpp"
#include "runtime/launch/queue/access.hpp"
#include "runtime/launch/queue/device_locals.hpp"

namespace runnel {
namespace {

struct DeviceLocals {
  using ByType = std::map<std::type_index, std::shared_ptr<void>>;

  std::mutex mutex;
  std::map<const detail::DeviceState*, ByType> by_device;
};

DeviceLocals& all_device_locals() {
  static auto* const all = new DeviceLocals;  // Never freed, so static destructors may use it.
  return *all;
}

bool holds_failure_after_flush(const AnyStream& stream) {
  detail::DeviceState& device = *detail::Access::state(stream).device;
  const auto lock = device.lock();
  const View view = detail::Access::view(stream, AccessMode::kWrite);
  if (view.contents->queued) {
    device.flush();
  }
  return view.failure() != nullptr;
}

}  // namespace

void require_access(const AnyStream& stream, AccessMode use) {
  const auto lock = detail::Access::state(stream).device->lock();
  (void)detail::Access::view(stream, use);
}

void reset_if_failed(const AnyStream& stream) {
  if (holds_failure_after_flush(stream)) {
    stream.fill_bytes(std::vector<std::byte>(stream.type().size).data());
  }
}

void require_associative(const Kernel& reduction) { check_associative(detail::Access::state(reduction), {}); }

DeviceLock::DeviceLock(Device device)
    : device_(std::move(device)), lock_(detail::Access::state(device_).lock()) {}

std::shared_ptr<void> detail::device_local(const Device& device, const std::type_info& type,
                                           std::shared_ptr<void> (*make)(const Device&)) {
  struct Holder {
    Device device;  ///< Declared first, since it must outlive the object.
    std::shared_ptr<void> object;
  };
  DeviceState* const state = &Access::state(device);
  DeviceLocals& all = all_device_locals();
  std::shared_ptr<void> made;
  std::unique_lock lock(all.mutex);
  if (!all.by_device[state].contains(type)) {
    // The user's constructor may ask for other locals. If two threads race here, one's object is dropped.
    lock.unlock();
    made = make(Access::device({std::shared_ptr<void>(), state}));
    lock.lock();
  }
  const auto holder =
      std::make_shared<Holder>(Holder{device, all.by_device[state].try_emplace(type, made).first->second});
  return {holder, holder->object.get()};
}

void drop_device_locals(const detail::DeviceState& device) {
  DeviceLocals& all = all_device_locals();
  std::unique_lock lock(all.mutex);
  const auto doomed = all.by_device.extract(&device);
  lock.unlock();
}

}  // namespace runnel
