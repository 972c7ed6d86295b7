#include "runtime/launch/workspace.hpp"

#include <map>
#include <mutex>

#include "runtime/launch/access.hpp"

namespace runnel {
namespace {

struct Workspaces {
  using ByMaker = std::map<std::shared_ptr<void> (*)(), std::shared_ptr<void>>;

  std::mutex mutex;
  std::map<const detail::DeviceState*, ByMaker> by_device;
};

Workspaces& all_workspaces() {
  static auto* const all = new Workspaces;  // Never freed, so static destructors may use it.
  return *all;
}

}  // namespace

Device unowned(const Device& device) {
  return detail::Access::device({std::shared_ptr<void>(), &detail::Access::state(device)});
}

void* workspace(const Device& device, std::shared_ptr<void> (*make)()) {
  Workspaces& all = all_workspaces();
  const std::lock_guard lock(all.mutex);
  std::shared_ptr<void>& object = all.by_device[&detail::Access::state(device)][make];
  if (!object) {
    object = make();
  }
  return object.get();
}

void drop_workspaces(const detail::DeviceState& device) {
  Workspaces& all = all_workspaces();
  std::unique_lock lock(all.mutex);
  const auto doomed = all.by_device.extract(&device);
  lock.unlock();
}

void forget_failure(const AnyStream& stream) {
  detail::DeviceState& device = *detail::Access::state(stream).device;
  const auto lock = device.lock();
  if (detail::Access::view(stream).is_whole()) {
    const View view = detail::Access::view(stream, AccessMode::kWrite);
    if (view.contents->queued) {
      device.flush();
    }
    view.contents->failure = nullptr;
  }
}

}  // namespace runnel
