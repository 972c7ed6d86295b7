#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <runnel/element_type.hpp>
#include <vector>

#include "runtime/stream/layout.hpp"

namespace runnel {

struct SlabShape {
  Storage storage = Storage::kBuffer;
  std::uint32_t texel_bytes = 0;
  std::int32_t width = 0;
  std::int32_t height = 0;
  bool staging = false;  ///< A buffer that the host maps and the device only copies to and from.

  [[nodiscard]] std::int64_t bytes() const { return std::int64_t{width} * height * texel_bytes; }
  friend bool operator==(const SlabShape&, const SlabShape&) = default;
};

/// One allocation of a device: a grid of texels. In a buffer its rows follow each other densely.
class Slab {
 public:
  explicit Slab(const SlabShape& shape) : shape_(shape) {}
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  virtual ~Slab() = default;

  [[nodiscard]] const SlabShape& shape() const { return shape_; }

 private:
  SlabShape shape_;
};

/// In texels.
struct Rect {
  std::int32_t x = 0;
  std::int32_t y = 0;
  std::int32_t width = 0;
  std::int32_t height = 0;
};

/// The bytes between neighbouring host elements, x first.
using HostStrides = std::array<std::int64_t, kMaxRank>;

/// Memory that needs to know the shape of what it holds. It has the host's layout, with one slab for each
/// stream.
class ShapedMemory {
 public:
  virtual ~ShapedMemory() = default;

  [[nodiscard]] virtual std::unique_ptr<Slab> allocate_whole(const Layout& layout) = 0;
  /// The next uploads have elements of this type. Their padding means nothing.
  virtual void expect_elements(const ElementType& type) = 0;
  // These are as in transfer.hpp.
  virtual void upload_box(Slab& to, const Box& box, const std::byte* first, const HostStrides& strides) = 0;
  virtual void download_box(Slab& from, const Box& box, std::byte* first, const HostStrides& strides) = 0;
  virtual void copy_box(Slab& from, const Box& box, Slab& to, const Coordinates& origin) = 0;
};

/// A device's memory. Calls take effect in order with its passes, and throw DeviceError on failure.
/// Host rows lie `row_bytes` apart, a multiple of the texel size, at any alignment.
class Memory {
 public:
  virtual ~Memory() = default;

  [[nodiscard]] virtual SlabLimits slab_limits(Storage storage) const = 0;
  /// If not null, it takes the place of `allocate`, `upload`, `download` and `copy`.
  [[nodiscard]] virtual ShapedMemory* shaped() { return nullptr; }
  /// Its contents are undefined.
  [[nodiscard]] virtual std::unique_ptr<Slab> allocate(const SlabShape& shape) = 0;
  /// Sets every byte to zero.
  virtual void clear(Slab& slab) = 0;
  /// Is done with `data` on return.
  virtual void upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) = 0;
  /// Waits for the texels.
  virtual void download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) = 0;
  /// Between two slabs with texels of one size, in any kinds of storage.
  virtual void copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) = 0;

  /// The bytes of a buffer, until as many calls of `unmap`; or null if the host cannot reach them. It
  /// does not wait for the device. Unless the slab is for staging, passes may read it meanwhile.
  [[nodiscard]] virtual std::byte* map(Slab& /*slab*/) { return nullptr; }
  virtual void unmap(Slab& /*slab*/) {}
  /// A slab that is the caller's own memory, or null if passes cannot work there.
  [[nodiscard]] virtual std::unique_ptr<Slab> borrow(const SlabShape& /*shape*/, std::byte* /*data*/) {
    return nullptr;
  }
  /// Whether the processor makes the device's copies, so that a staging buffer only adds one.
  [[nodiscard]] virtual bool copies_on_host() const { return true; }
};

/// The slabs that hold a stream's elements.
struct Allocation {
  Layout layout;
  std::vector<std::unique_ptr<Slab>> slabs;  ///< All of plane 0, then all of plane 1, and so on.

  [[nodiscard]] Slab& slab(std::size_t plane, std::int32_t index) const {
    return *slabs[plane * layout.slab_count() + index];
  }
};

[[nodiscard]] Allocation allocate(Memory& memory, const Layout& layout);

}  // namespace runnel
