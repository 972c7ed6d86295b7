#pragma once

#include <vector>

#include "backends/cpu/abi.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel::cpu {

/// Finds the scatter arrays that a kernel updates in only one way, whose order does not matter, and never
/// reads. Each fixed block of a pass can then update a copy of its own with no atomics, and the copies are
/// merged in order. Floats are summed as doubles on the way. So the result does not depend on the number of
/// threads.
class PrivateCopies {
 public:
  explicit PrivateCopies(const ir::Kernel& kernel);

  /// One bit for each such parameter.
  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  /// The same kernel, updating copies.
  [[nodiscard]] ir::Kernel kernel() const;

  /// Into how many blocks to cut a pass; 0 if copies would cost more than they save.
  [[nodiscard]] std::int64_t blocks_for(const Pass& pass) const;
  /// Of the copies for one block.
  [[nodiscard]] std::int64_t bytes_for(const Pass& pass) const;
  /// Points the views at copies in so many bytes, and makes those neutral.
  void start_block(const Pass& pass, std::byte* memory, std::span<View> views) const;
  /// Merges the copies of all blocks, which follow each other, into the real arrays.
  void merge(const Pass& pass, const std::byte* memory, std::int64_t blocks,
             std::span<const View> views) const;

 private:
  struct Array {
    std::size_t slot = 0;
    ir::Atomic update = ir::Atomic::kAdd;
    ElementType copy{};
  };

  const ir::Kernel& kernel_;
  bool updates_reals_ = false;
  std::vector<Array> arrays_;
  std::uint64_t slots_ = 0;
};

}  // namespace runnel::cpu
