#pragma once

#include <cstddef>
#include <memory>

#include "runtime/backend/driver.hpp"

namespace runnel::cpu {

inline constexpr SlabLimits kHostLimits{.max_width = INT32_MAX,
                                        .max_height = INT32_MAX,
                                        .max_bytes = INT64_MAX,
                                        .min_texel_bytes = 1,
                                        .host_layout = true};

/// Elements as they lie in a host array, starting on a cache line and followed by kReadPadding.
class HostSlab : public Slab {
 public:
  /// Throws DeviceError if the system has no room.
  explicit HostSlab(const SlabShape& shape);
  /// The caller's own memory, which may have neither that alignment nor that padding.
  HostSlab(const SlabShape& shape, std::byte* data) : Slab(shape), data_(data) {}
  ~HostSlab() override;

  /// The kReadPadding bytes from any lower address in it can be read.
  [[nodiscard]] std::uintptr_t runs_end() const;
  /// Whether that holds for all of it.
  [[nodiscard]] bool is_padded() const;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t row_bytes() const { return std::size_t{shape().texel_bytes} * shape().width; }
  [[nodiscard]] std::byte* at(std::size_t x, std::size_t y) const {
    return data_ + y * row_bytes() + x * shape().texel_bytes;
  }

 private:
  void* block_ = nullptr;
  std::size_t mapped_bytes_ = 0;  ///< 0 if the block is from the heap.
  std::byte* data_ = nullptr;
};

/// The address of an element of an allocation that a HostDriver made.
[[nodiscard]] std::byte* address_of(const Allocation& allocation, const Coordinates& at);

/// The memory of a driver whose passes run on the host and are finished when `run` returns.
class HostDriver : public Driver {
 public:
  [[nodiscard]] Capabilities capabilities(Backend backend) const override;
  [[nodiscard]] SlabLimits slab_limits(Storage /*storage*/) const override { return kHostLimits; }
  [[nodiscard]] std::unique_ptr<Slab> allocate(const SlabShape& shape) override;
  void clear(Slab& slab) override;
  void upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) override;
  void download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) override;
  void copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) override;
  [[nodiscard]] std::byte* map(Slab& slab) override;
  [[nodiscard]] std::unique_ptr<Slab> borrow(const SlabShape& shape, std::byte* data) override;
  void wait() override {}
};

}  // namespace runnel::cpu
