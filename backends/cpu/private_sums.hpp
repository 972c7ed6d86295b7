#pragma once

#include <vector>

#include "backends/cpu/abi.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel::cpu {

/// Finds the scatter arrays that a kernel only adds to. Each fixed block of a pass can then add to a copy of
/// its own with no atomics, and the copies are added up in order. Floats are summed as doubles on the way. So
/// the result does not depend on the number of threads.
class PrivateSums {
 public:
  explicit PrivateSums(const ir::Kernel& kernel);

  /// One bit for each such parameter.
  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  /// The same kernel, adding to copies.
  [[nodiscard]] ir::Kernel kernel() const;

  /// Into how many blocks to cut a pass; 0 if copies would cost more than they save.
  [[nodiscard]] std::int64_t blocks_for(const Pass& pass) const;
  /// Of the copies for one block.
  [[nodiscard]] std::int64_t bytes_for(const Pass& pass) const;
  /// Points the views at copies in so many bytes, and clears those.
  void start_block(const Pass& pass, std::byte* memory, std::span<View> views) const;
  /// Adds the copies of all blocks, which follow each other, to the real arrays.
  void merge(const Pass& pass, const std::byte* memory, std::int64_t blocks,
             std::span<const View> views) const;

 private:
  struct Array {
    std::size_t slot = 0;
    ElementType copy{};
  };

  const ir::Kernel& kernel_;
  bool adds_reals_ = false;
  std::vector<Array> arrays_;
  std::uint64_t slots_ = 0;
};

}  // namespace runnel::cpu
