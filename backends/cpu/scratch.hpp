#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "backends/cpu/abi.hpp"
#include "backends/cpu/host_memory.hpp"
#include "runtime/backend/pool.hpp"

namespace runnel::cpu {

/// Memory for the length of a pass, in equal shares that start on cache lines. Its contents are undefined.
class Scratch {
 public:
  /// Throws OutOfMemoryError. The pool may be null.
  Scratch(Pool* pool, std::int64_t shares, std::int64_t bytes);

  [[nodiscard]] std::byte* share(std::int64_t number) const { return data_ + number * share_bytes_; }

 private:
  alignas(kCacheLine) std::byte small_[8192];
  Pool::Loan loan_{};
  std::optional<HostSlab> unpooled_;
  std::byte* data_ = small_;
  std::int64_t share_bytes_;
};

}  // namespace runnel::cpu
