#pragma once

#include <doctest/doctest.h>

#include <cstring>
#include <vector>

#include "runtime/stream/memory.hpp"

namespace runnel::test {

/// Slabs in host memory. It holds each call to the contract of Memory, and keeps a log of them.
class MockMemory final : public Memory {
 public:
  struct Call {
    const std::byte* host;
    std::int64_t texels;
  };

  explicit MockMemory(const SlabLimits& limits) : limits_(limits) {}

  static std::byte* texel(Slab& slab, std::int64_t index) {
    return &static_cast<MockSlab&>(slab).bytes.at(index * slab.shape().texel_bytes);
  }

  [[nodiscard]] SlabLimits slab_limits(Storage /*storage*/) const override { return limits_; }
  [[nodiscard]] std::unique_ptr<Slab> allocate(const SlabShape& shape) override {
    return std::make_unique<MockSlab>(shape);
  }
  void clear(Slab& slab) override { std::memset(texel(slab, 0), 0, slab.shape().bytes()); }

  void upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) override {
    const std::size_t length = checked_row_bytes(slab, rect, row_bytes);
    for (std::int32_t y = 0; y < rect.height; ++y) {
      std::memcpy(row(slab, rect, y), data + y * row_bytes, length);
    }
    uploads.push_back({data, std::int64_t{rect.width} * rect.height});
  }

  void download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) override {
    const std::size_t length = checked_row_bytes(slab, rect, row_bytes);
    for (std::int32_t y = 0; y < rect.height; ++y) {
      std::memcpy(data + y * row_bytes, row(slab, rect, y), length);
    }
    downloads.push_back({data, std::int64_t{rect.width} * rect.height});
  }

  void copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) override {
    const Rect target{x, y, rect.width, rect.height};
    const std::size_t length = checked_row_bytes(from, rect, rect.width * from.shape().texel_bytes);
    checked_row_bytes(to, target, length);
    for (std::int32_t line = 0; line < rect.height; ++line) {
      std::memcpy(row(to, target, line), row(from, rect, line), length);
    }
    ++copies;
  }

  std::vector<Call> uploads;
  std::vector<Call> downloads;
  int copies = 0;

 private:
  struct MockSlab final : Slab {
    explicit MockSlab(const SlabShape& shape) : Slab(shape), bytes(shape.bytes(), std::byte{0xcd}) {}
    std::vector<std::byte> bytes;
  };

  static std::byte* row(Slab& slab, const Rect& rect, std::int32_t y) {
    return texel(slab, std::int64_t{rect.y + y} * slab.shape().width + rect.x);
  }

  static std::size_t checked_row_bytes(const Slab& slab, const Rect& rect, std::size_t pitch) {
    const SlabShape& shape = slab.shape();
    const std::size_t length = std::size_t{shape.texel_bytes} * rect.width;
    if (rect.x < 0 || rect.y < 0 || rect.width < 1 || rect.height < 1 || rect.x + rect.width > shape.width ||
        rect.y + rect.height > shape.height || pitch < length || pitch % shape.texel_bytes != 0) {
      FAIL("a call broke the contract of Memory");
    }
    return length;
  }

  SlabLimits limits_;
};

}  // namespace runnel::test
