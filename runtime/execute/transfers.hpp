#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <runnel/event.hpp>
#include <vector>

#include "runtime/execute/device_state.hpp"
#include "runtime/execute/host_arrays.hpp"
#include "runtime/execute/marker.hpp"

namespace runnel::detail {

struct EventState {
  /// Needs the device's lock.
  EventState(std::shared_ptr<DeviceState> owner, Marker point);
  EventState(const EventState&) = delete;
  EventState& operator=(const EventState&) = delete;
  ~EventState();

  std::shared_ptr<DeviceState> device;  ///< Declared first, since it must outlive the marker.
  Marker marker;
};

struct MappingState;

/// For a destructor that loses data, and cannot throw: says so on standard error.
void report_loss(const Failure& failure) noexcept;

/// A device's transfers that outlast the call that starts them. Hold the device's lock.
///
/// Where the processor makes the device's copies, staging would double their cost. An upload then goes
/// straight to fresh storage, and a download *borrows* the stream until something is about to write it.
class Transfers {
 public:
  explicit Transfers(DeviceState& device) : device_(device), host_arrays_(device) {}

  /// These three run the queue, and mark its end.
  [[nodiscard]] Marker mark(bool timed);
  [[nodiscard]] Marker start_upload(const View& view, const std::byte* first, const HostStrides& strides);
  [[nodiscard]] Marker start_download(const View& view, std::byte* first, const HostStrides& strides);
  /// Whether the marker has been passed, and if so delivers its download. Leaves the queue alone.
  bool settle(Marker& marker, bool wait);

  /// Lets `finish` and later marks deliver a download, until it is cancelled. Cancelling needs no lock.
  void watch(Marker& download);
  void cancel(const Marker& download);

  [[nodiscard]] HostArrays& host_arrays() { return host_arrays_; }
  [[nodiscard]] std::vector<const MappingState*>& mappings() { return mappings_; }

  // These need the driver entered.

  /// Gives the downloads that borrow a stream elements of their own. If `replaced`, nothing needs the
  /// stream's present value, so they may take its allocation and leave it one with undefined contents.
  /// Returns the stream that then has the old allocation.
  std::shared_ptr<Contents> before_writing(Contents& contents, bool replaced);
  void before_running(const Launch& launch);
  /// The same around `work`, which writes the stream. If that throws, the allocation is given back.
  template <typename Work>
  void write(const std::shared_ptr<Contents>& contents, bool replaced, Work work) {
    const std::shared_ptr<Contents> heir = before_writing(*contents, replaced);
    try {
      work();
    } catch (...) {
      take_back(contents, heir);
      throw;
    }
  }
  /// Keeps storage from the pool while the device reads it, since writing it again would have to wait.
  /// Returns the fence that ends that.
  Fence hold(Driver& driver, Pool::Loan storage);
  /// For these two, the device has done all its work.
  void release_held() { held_.clear(); }
  void finish();

 private:
  struct Held {
    Fence fence;
    Pool::Loan storage;
  };

  void deliver_downloads(std::uint64_t before);
  static void take_back(const std::shared_ptr<Contents>& contents,
                        const std::shared_ptr<Contents>& heir) noexcept;
  /// Returns the storage that the stream had.
  [[nodiscard]] Pool::Loan upload_to_fresh(const View& view, const std::byte* first,
                                           const HostStrides& strides);
  /// Gives back what the device has read, and waits until at most `most` remain.
  void retire(Driver& driver, std::size_t most);

  DeviceState& device_;
  std::deque<Held> held_;
  std::uint64_t markers_ = 0;
  std::mutex downloads_mutex_;  ///< Held while one is delivered, so that none is after it was cancelled.
  std::map<std::uint64_t, Marker*> downloads_;
  std::vector<const MappingState*> mappings_;
  HostArrays host_arrays_;
};

}  // namespace runnel::detail
