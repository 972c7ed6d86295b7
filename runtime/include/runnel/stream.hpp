#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <runnel/element_traits.hpp>
#include <runnel/error.hpp>
#include <runnel/event.hpp>
#include <runnel/shape.hpp>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace runnel {

class Arrangement;
class Device;

namespace detail {
struct Access;
struct StreamState;
}  // namespace detail

/// What may be done with elements, by kernels and by the host alike.
enum class AccessMode : std::uint8_t { kRead = 1, kWrite = 2, kReadWrite = kRead | kWrite };

/// A handle to elements on a device, of a type known at run time. Copies and views share the
/// elements, and keep them and the device alive. Using a null handle throws ArgumentError.
class RUNNEL_EXPORT AnyStream {
 public:
  AnyStream() = default;
  AnyStream(const AnyStream&) = default;
  AnyStream(AnyStream&&) noexcept = default;
  /// These rebind the handle, and write no element. So a temporary such as `x.view(...)` takes none: use
  /// `assign`.
  AnyStream& operator=(const AnyStream&) & = default;
  AnyStream& operator=(AnyStream&&) & noexcept = default;

  [[nodiscard]] explicit operator bool() const { return state_ != nullptr; }
  [[nodiscard]] Device device() const;
  [[nodiscard]] const ElementType& type() const&;
  [[nodiscard]] ElementType type() const&& { return type(); }
  [[nodiscard]] const Shape& shape() const& { return shape_; }
  [[nodiscard]] Shape shape() const&& { return shape_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const;

  // Views are live: they share the elements, and copy none. Each of these throws ShapeError for corners, axes
  // or extents that do not fit. A negative axis counts from the last.

  /// The half-open box between two corners.
  [[nodiscard]] AnyStream view(const Index& begin, const Index& end) const;
  /// Every so many elements of that box along each axis. A negative step starts from the box's last element.
  [[nodiscard]] AnyStream view(const Index& begin, const Index& end, const Axes& steps) const;
  /// With the axes in the opposite order.
  [[nodiscard]] AnyStream transposed() const;
  /// Its axis i is axis `order[i]` of this.
  [[nodiscard]] AnyStream permuted(const Axes& order) const;
  /// The same elements in C order. One extent may be -1, for whatever fits.
  [[nodiscard]] AnyStream reshaped(const Shape& shape) const;
  /// Backwards along one axis, or along all.
  [[nodiscard]] AnyStream reversed(int axis) const;
  [[nodiscard]] AnyStream reversed() const;

  /// Whether it is a stream, or a box of one whose elements keep their order and axes.
  [[nodiscard]] bool is_box() const { return arrangement_ == nullptr; }
  /// The stream that this is a view of, or itself.
  [[nodiscard]] AnyStream whole() const;
  /// Where this view's first element is in `whole()`.
  [[nodiscard]] const Index& origin() const& { return origin_; }
  [[nodiscard]] Index origin() const&& { return origin_; }

  /// What this handle allows; its copies and views inherit that. A call that needs more throws
  /// ArgumentError. Other handles to the elements are not affected.
  [[nodiscard]] AccessMode access() const { return access_; }
  /// These two throw ArgumentError if this handle does not allow that much.
  [[nodiscard]] AnyStream read_only() const;
  [[nodiscard]] AnyStream write_only() const;

  /// Copies `size()` elements from the host, which is free to reuse them on return.
  /// `data` is the first element; without strides the rest follow densely in C order.
  void upload_bytes(const void* data, const Strides& strides = {}) const;

  /// Waits for the elements and copies them to the host, never touching bytes between them.
  /// Throws LaunchError if they depend on a launch that failed.
  void download_bytes(void* data, const Strides& strides = {}) const;

  /// Like `upload_bytes`, and as done with `data` on return, but flushes and does not wait for
  /// earlier work on the stream. Later calls see them without waiting for the event.
  Event upload_bytes_async(const void* data, const Strides& strides = {}) const;

  /// Flushes, and starts to read the elements as they are at this call. `data` is written once, by
  /// the first `wait()`, `ready()` or `Device::finish()` that sees the work done. It is never written if the
  /// elements hold a failure, or after the event has been dropped.
  [[nodiscard]] Event download_bytes_async(void* data, const Strides& strides = {}) const;

  /// A bare number reads as a count, so it is not taken for a stride. Write `{stride}`.
  void upload_bytes(const void*, std::integral auto) const = delete;
  void download_bytes(void*, std::integral auto) const = delete;
  void upload_bytes_async(const void*, std::integral auto) const = delete;
  void download_bytes_async(void*, std::integral auto) const = delete;

  /// Records a launch that sets every element to the one at `element`.
  void fill_bytes(const void* element) const;

  /// Records a copy from a stream of the same shape and type. The two may overlap.
  /// From another device, it waits for the source and throws LaunchError if that holds a failure.
  void copy_from(const AnyStream& source) const;

  /// Gives the elements that hold a failure the values that they had before it, where the device still has
  /// those. Returns whether none is left failed. Runs the recorded work that uses the stream.
  [[nodiscard]] bool recover() const;

 protected:
  void require_size(std::size_t host_elements) const;
  void require_type(const ElementType& wanted) const;

 private:
  friend struct detail::Access;

  /// The view of this shape that `change` makes of this one's Arrangement.
  template <typename Change>
  [[nodiscard]] AnyStream rearranged(const Shape& shape, Change change) const;

  std::shared_ptr<detail::StreamState> state_;
  std::shared_ptr<const Arrangement> arrangement_;
  Index origin_;
  Shape shape_;
  AccessMode access_ = AccessMode::kReadWrite;
};

/// A stream of T. See AnyStream for sharing, timing and failures.
template <Element T>
class Stream : public AnyStream {
 public:
  using value_type = T;

  Stream() = default;
  Stream(const Stream&) = default;
  Stream(Stream&&) noexcept = default;
  Stream& operator=(const Stream&) & = default;
  Stream& operator=(Stream&&) & noexcept = default;
  /// Throws ArgumentError unless the stream holds elements laid out as T is.
  explicit Stream(AnyStream stream) : AnyStream(std::move(stream)) { require_type(element_type<T>()); }

  [[nodiscard]] Stream view(const Index& begin, const Index& end) const {
    return Stream(AnyStream::view(begin, end));
  }
  [[nodiscard]] Stream view(const Index& begin, const Index& end, const Axes& steps) const {
    return Stream(AnyStream::view(begin, end, steps));
  }
  [[nodiscard]] Stream transposed() const { return Stream(AnyStream::transposed()); }
  [[nodiscard]] Stream permuted(const Axes& order) const { return Stream(AnyStream::permuted(order)); }
  [[nodiscard]] Stream reshaped(const Shape& shape) const { return Stream(AnyStream::reshaped(shape)); }
  [[nodiscard]] Stream reversed(int axis) const { return Stream(AnyStream::reversed(axis)); }
  [[nodiscard]] Stream reversed() const { return Stream(AnyStream::reversed()); }

  [[nodiscard]] Stream read_only() const { return Stream(AnyStream::read_only()); }
  [[nodiscard]] Stream write_only() const { return Stream(AnyStream::write_only()); }

  /// Throws ShapeError unless there are exactly `size()` values.
  void upload(std::span<const T> values) const {
    require_size(values.size());
    checked().upload_bytes(values.data());
  }
  void upload(const T* first, const Strides& strides) const { checked().upload_bytes(first, strides); }

  /// Throws ShapeError unless there is room for exactly `size()` values.
  void download(std::span<T> values) const {
    require_size(values.size());
    checked().download_bytes(values.data());
  }
  void download(T* first, const Strides& strides) const { checked().download_bytes(first, strides); }

  Event upload_async(std::span<const T> values) const {
    require_size(values.size());
    return checked().upload_bytes_async(values.data());
  }
  Event upload_async(const T* first, const Strides& strides) const {
    return checked().upload_bytes_async(first, strides);
  }

  [[nodiscard]] Event download_async(std::span<T> values) const {
    require_size(values.size());
    return checked().download_bytes_async(values.data());
  }
  [[nodiscard]] Event download_async(T* first, const Strides& strides) const {
    return checked().download_bytes_async(first, strides);
  }

  /// As for bytes, a bare number is not taken for a stride. With a count, pass `{first, count}`.
  void upload(const T*, std::integral auto) const = delete;
  void download(T*, std::integral auto) const = delete;
  void upload_async(const T*, std::integral auto) const = delete;
  void download_async(T*, std::integral auto) const = delete;

  void fill(const T& value) const { checked().fill_bytes(&value); }

  [[nodiscard]] std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<std::uint8_t> bytes(size());
      checked().download_bytes(bytes.data());
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(size());
      download(values);
      return values;
    }
  }

 private:
  /// Through an `AnyStream&`, this handle may have been given a stream of another type.
  [[nodiscard]] const AnyStream& checked() const {
    require_type(element_type<T>());
    return *this;
  }
};

}  // namespace runnel
