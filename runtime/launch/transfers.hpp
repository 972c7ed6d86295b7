#pragma once

#include <deque>
#include <runnel/event.hpp>

#include "runtime/launch/device_state.hpp"
#include "runtime/launch/marker.hpp"

namespace runnel::detail {

struct EventState {
  std::shared_ptr<DeviceState> device;  ///< Declared first, since it must outlive the marker.
  Marker marker;
};

/// A device's transfers that outlast the call that starts them. Hold the device's lock.
class Transfers {
 public:
  explicit Transfers(DeviceState& device) : device_(device) {}

  /// These three run the queue, and mark its end.
  [[nodiscard]] Marker mark();
  [[nodiscard]] Marker start_upload(const View& view, const std::byte* first, const HostStrides& strides);
  [[nodiscard]] Marker start_download(const View& view, std::byte* first, const HostStrides& strides);
  /// These two deliver a download once its marker has been passed, and leave the queue alone.
  [[nodiscard]] bool poll(Marker& marker) { return settle(marker, false); }
  void wait(Marker& marker);

  /// The device has done all its work.
  void finish() { uploads_.clear(); }

 private:
  /// Kept from the pool while the device reads it, since writing it again would have to wait.
  struct StagedUpload {
    Fence fence;
    Pool::Loan buffer;
  };

  bool settle(Marker& marker, bool wait);
  /// Gives back the buffers that the device has read, and waits until at most `most` remain.
  void retire_uploads(Driver& driver, std::size_t most);

  DeviceState& device_;
  std::deque<StagedUpload> uploads_;
};

}  // namespace runnel::detail
