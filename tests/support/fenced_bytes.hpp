#pragma once

#include <doctest/doctest.h>
#include <sys/mman.h>

#include <cstdint>
#include <span>

namespace runnel::test {

/// Memory whose last byte is the last that can be read.
class FencedBytes {
 public:
  explicit FencedBytes(std::size_t count)
      : block_(static_cast<std::uint8_t*>(
            mmap(nullptr, 2 * kRoom, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        count_(count) {
    REQUIRE(mprotect(block_ + kRoom, kRoom, PROT_NONE) == 0);
  }
  FencedBytes(const FencedBytes&) = delete;
  FencedBytes& operator=(const FencedBytes&) = delete;
  ~FencedBytes() { munmap(block_, 2 * kRoom); }

  [[nodiscard]] std::span<std::uint8_t> span() const { return {block_ + kRoom - count_, count_}; }

 private:
  static constexpr std::size_t kRoom = 1 << 20;

  std::uint8_t* block_;
  std::size_t count_;
};

}  // namespace runnel::test
