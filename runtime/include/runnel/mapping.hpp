#pragma once

// Streams in host memory: for a scope by a mapping, or for good over the caller's own array.

#include <cstddef>
#include <iterator>
#include <memory>
#include <runnel/device.hpp>
#include <span>
#include <type_traits>

namespace runnel {

namespace detail {

struct MappingState;

/// All of a Mapping but the type of its elements.
class RUNNEL_EXPORT UntypedMapping {
 public:
  UntypedMapping(UntypedMapping&& other) noexcept;
  UntypedMapping& operator=(UntypedMapping&& other) noexcept;
  /// Unmaps. If that fails, the stream holds the failure.
  ~UntypedMapping();

  /// Hands what was written to the device, and leaves this empty. Throws DeviceError.
  void unmap();

  [[nodiscard]] const Shape& shape() const& { return shape_; }
  [[nodiscard]] Shape shape() const&& { return shape_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// In bytes, and never negative. The elements of a row are always neighbours.
  [[nodiscard]] const Strides& strides() const& { return strides_; }
  [[nodiscard]] Strides strides() const&& { return strides_; }
  /// Whether the elements follow each other with no gap, as those of a whole stream always do.
  [[nodiscard]] bool is_dense() const;

 protected:
  UntypedMapping(const AnyStream& stream, AccessMode mode);

  [[nodiscard]] void* first() const { return first_; }
  [[nodiscard]] void* address(const Index& index) const;
  [[nodiscard]] std::size_t dense_bytes() const;

 private:
  std::unique_ptr<MappingState> state_;
  std::byte* first_ = nullptr;
  std::size_t size_ = 0;
  Shape shape_;
  Strides strides_;
};

}  // namespace detail

/// A stream or a view in host memory, until this is destroyed or unmapped. It keeps the stream alive.
/// Meanwhile, a call that writes the stream throws ArgumentError, and so does one that reads it
/// unless the mapping only reads too. For an AnyStream, T is `std::byte`.
template <typename T>
class Mapping : public detail::UntypedMapping {
 public:
  /// The first element.
  [[nodiscard]] T* data() const { return static_cast<T*>(first()); }
  /// Throws ShapeError for an index out of range.
  [[nodiscard]] T& operator[](const Index& index) const { return *static_cast<T*>(address(index)); }

  /// These throw ShapeError unless the mapping is dense.
  [[nodiscard]] std::span<T> span() const& { return {data(), dense_bytes() / sizeof(T)}; }
  void span() const&& = delete;
  [[nodiscard]] T* begin() const { return span().data(); }
  [[nodiscard]] T* end() const { return data() + span().size(); }

 private:
  template <typename S>
  friend auto map_read(const S& stream);
  template <typename S>
  friend auto map_write(const S& stream);
  template <typename S>
  friend auto map_read_write(const S& stream);

  Mapping(const AnyStream& stream, AccessMode mode) : UntypedMapping(stream, mode) {}
};

namespace detail {
template <Element T>
T mapped_item(const Stream<T>&);
std::byte mapped_item(const AnyStream&);
}  // namespace detail

// Each of these waits for the work on the stream. It throws ArgumentError if the handle does not allow
// the access, or if another mapping overlaps this one and either writes; and LaunchError if it needs
// elements that hold a failure.

template <typename S>
[[nodiscard]] auto map_read(const S& stream) {
  return Mapping<const decltype(detail::mapped_item(stream))>(stream, AccessMode::kRead);
}

/// The elements start undefined, so write all of them.
template <typename S>
[[nodiscard]] auto map_write(const S& stream) {
  return Mapping<decltype(detail::mapped_item(stream))>(stream, AccessMode::kWrite);
}

template <typename S>
[[nodiscard]] auto map_read_write(const S& stream) {
  return Mapping<decltype(detail::mapped_item(stream))>(stream, AccessMode::kReadWrite);
}

/// A stream over dense elements in the caller's memory, which must outlive all its handles. The CPU
/// backend works there; a GL device copies. Over const memory, the stream is read-only.
///
/// A call that uses the stream takes the memory. It is the caller's again, and up to date, during a
/// mapping, after `device.finish()`, and once the last handle is gone.
/// Throws ArgumentError if it is misaligned, or overlaps that of another stream and either may write.
[[nodiscard]] RUNNEL_EXPORT AnyStream stream_over(const Device& device, const ElementType& type,
                                                  const Shape& shape, void* data);
[[nodiscard]] RUNNEL_EXPORT AnyStream stream_over(const Device& device, const ElementType& type,
                                                  const Shape& shape, const void* data);

namespace detail {
/// `shape`, or one axis of `count` if that has none. Throws ShapeError unless it has `count` elements.
[[nodiscard]] RUNNEL_EXPORT Shape shape_of_array(const Shape& shape, std::size_t count);
}  // namespace detail

/// The same over a vector, an array or a span. Without a shape it has rank 1.
template <typename Values, typename T = std::remove_cvref_t<decltype(*std::data(std::declval<Values&>()))>>
[[nodiscard]] Stream<T> stream_over(const Device& device, Values&& values, const Shape& shape = {}) {
  constexpr bool kIsSpan = requires { values.subspan(0); };
  static_assert(std::is_lvalue_reference_v<Values> || kIsSpan, "a temporary would not outlive the stream");
  return Stream<T>(stream_over(device, element_type<T>(), detail::shape_of_array(shape, std::size(values)),
                               std::data(values)));
}

}  // namespace runnel
