#pragma once

#include <functional>
#include <iterator>
#include <memory>
#include <runnel/device_info.hpp>
#include <runnel/options.hpp>
#include <runnel/stream.hpp>
#include <span>
#include <type_traits>
#include <vector>

namespace runnel {

namespace detail {
class DeviceState;
}  // namespace detail

/// A handle to an open device: one in-order queue of work, usable from any thread.
class RUNNEL_EXPORT Device {
 public:
  /// Opens the best device that meets the options and the RUNNEL_ variables.
  /// Throws DeviceError with the reason for each candidate, or ArgumentError for an unknown value.
  [[nodiscard]] static Device open(const DeviceOptions& options = {});

  /// The same, among the devices that `accepts` says yes to. It is asked about them best first.
  [[nodiscard]] static Device open_if(const std::function<bool(const DeviceInfo&)>& accepts,
                                      const DeviceOptions& options = {});

  /// Every device, best first, those that cannot be opened included.
  [[nodiscard]] static std::vector<DeviceInfo> list(const DeviceOptions& options = {});

  /// These two stay valid after the device has closed.
  [[nodiscard]] const DeviceInfo& info() const;
  [[nodiscard]] const std::string& name() const { return info().name; }
  /// The backend that runs kernels unless `Kernel::on` names another.
  [[nodiscard]] Backend backend() const;

  /// A stream of zeros, of rank 1 to 4. Extents may be zero.
  [[nodiscard]] AnyStream stream(const ElementType& type, const Shape& shape) const;

  template <Element T>
  [[nodiscard]] Stream<T> stream(const Shape& shape) const {
    return Stream<T>(stream(element_type<T>(), shape));
  }

  /// A new stream with a copy of a vector, array or span. Without a shape it has rank 1.
  template <typename Values,
            typename T = std::remove_cvref_t<decltype(*std::data(std::declval<const Values&>()))>>
  [[nodiscard]] Stream<T> upload(const Values& values, const Shape& shape = {}) const {
    Stream<T> result = stream<T>(shape.rank() == 0 ? Shape(std::size(values)) : shape);
    result.upload(std::span<const T>(std::data(values), std::size(values)));
    return result;
  }

  /// A new stream gathered from host memory that has the given byte strides.
  template <Element T>
  [[nodiscard]] Stream<T> upload(const T* first, const Shape& shape, const Strides& strides) const {
    Stream<T> result = stream<T>(shape);
    result.upload(first, strides);
    return result;
  }

  /// Brook's iterator: float vectors that run evenly from `begin` to just short of `end`.
  /// At rank 1 all components follow the one axis; otherwise there is one per axis, x first.
  [[nodiscard]] AnyStream iterator(const Shape& shape, std::span<const float> begin,
                                   std::span<const float> end) const;

  /// Hands the recorded work to the driver without waiting for it.
  void flush() const;

  /// Returns when every live stream holds its value, and so do host memory under a stream and the targets of
  /// downloads. Throws LaunchError for the first launch that failed and has not been reported yet.
  void finish() const;

  /// Flushes, and marks the end of the work so far. The event fails as `finish()` would have here.
  [[nodiscard]] Event event() const;

  /// The same, with the time at which the device finished that work. A device without a
  /// clock that can be trusted is waited for, which is why not every event has a time.
  [[nodiscard]] Event timed_event() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct detail::Access;
  Device() = default;

  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace runnel
