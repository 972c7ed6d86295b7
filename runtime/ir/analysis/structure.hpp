#pragma once

// What a kernel's blocks are, and how long its loops run.

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

struct TripCount {
  std::int64_t most = 0;  ///< Runs of the loop's body.
  bool exact = false;
};

/// A block is named by the index of its kIf or kLoop. The kernel must outlive this.
class Structure {
 public:
  explicit Structure(const Kernel& kernel);

  /// The innermost block around an instruction, or kNone. Later markers belong to their own block.
  [[nodiscard]] Value parent(Value instruction) const { return links_[instruction].parent; }
  /// A block's kElse or kWhile; its end if it has neither.
  [[nodiscard]] Value middle(Value block) const { return links_[block].middle; }
  [[nodiscard]] Value end(Value block) const { return links_[block].end; }
  [[nodiscard]] Value condition(Value block) const {
    return kernel_[kernel_[block].op == Op::kIf ? block : middle(block)].args[0];
  }

  [[nodiscard]] bool holds(Value block, Op op) const;

  /// The variables that a block may change.
  [[nodiscard]] std::vector<std::int32_t> stored_in(Value block) const;
  /// What a variable holds whenever a loop begins, or kNone if that is no single value.
  [[nodiscard]] Value start_value(Value loop, std::int32_t variable) const;

  /// Known for a loop whose test involves a counter that starts at a constant and moves by
  /// constants, if it ends within `limit` runs.
  [[nodiscard]] std::optional<TripCount> trip_count(Value loop, std::int64_t limit) const;

  /// A bound on the passes through all loops of one element, those that leave each included, if one up to
  /// `limit` can be shown.
  [[nodiscard]] std::optional<std::int64_t> loop_passes(std::int64_t limit, int passes_to_leave = 1) const;

 private:
  struct Links {
    Value parent = kNone;
    Value middle = kNone;
    Value end = kNone;
  };

  [[nodiscard]] std::optional<TripCount> count_until_false(Value loop, Value test, std::int64_t limit,
                                                           int depth) const;
  /// The last store to a variable that stands before an instruction, or kNone.
  [[nodiscard]] Value last_store(std::int32_t variable, Value before) const;
  [[nodiscard]] Value only_step(Value loop, std::int32_t counter) const;

  const Kernel& kernel_;
  std::vector<Links> links_;
  /// Each store's variable and place, sorted. Made when first needed.
  mutable std::vector<std::pair<std::int32_t, Value>> stores_;
};

/// A rough count of the operations in a stretch of code, with each loop's body counted once.
[[nodiscard]] std::int64_t cost(const Kernel& kernel, Value begin, Value end);
[[nodiscard]] inline std::int64_t cost(const Kernel& kernel) {
  return cost(kernel, 0, static_cast<Value>(kernel.code.size()));
}

}  // namespace runnel::ir
