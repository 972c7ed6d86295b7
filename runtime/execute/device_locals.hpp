#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <typeindex>

namespace runnel {

/// What `device_local` has made for one device.
class DeviceLocals {
 public:
  template <typename Make>
  std::shared_ptr<void> get(std::type_index type, Make make) {
    std::shared_ptr<void> made;
    std::unique_lock lock(mutex_);
    if (!objects_.contains(type)) {
      // The user's constructor may ask for other locals. If two threads race here, one's object is dropped.
      lock.unlock();
      made = make();
      lock.lock();
    }
    return objects_.try_emplace(type, made).first->second;
  }

  void clear() {
    decltype(objects_) doomed;  // Freed after the lock is released.
    const std::lock_guard lock(mutex_);
    doomed.swap(objects_);
  }

 private:
  std::mutex mutex_;
  std::map<std::type_index, std::shared_ptr<void>> objects_;
};

}  // namespace runnel
