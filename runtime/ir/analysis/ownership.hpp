#pragma once

// Which places of a scatter array belong to one element of a launch, as far as its indices show.

#include <map>
#include <optional>
#include <vector>

#include "runtime/ir/analysis/scatter_plan.hpp"

namespace runnel::ir {

/// Looks through the conversions that make an index of a float or a uint.
[[nodiscard]] Value whole_number_under(const Kernel& kernel, Value index);

/// Whether an access is at `instance()` on every axis of its array.
[[nodiscard]] bool is_at_own_position(const Kernel& kernel, const Instruction& access);

/// Whether that holds for every write of a scatter array.
[[nodiscard]] bool writes_only_own_position(const Kernel& kernel);

/// The writes of one array belong to their elements if, for each axis of the launch, one of their indices is
/// `stride * position + shared + k`, where `shared` is the same for all elements and the constants `k` of all
/// writes lie within one stride. So it is for `g[2 * x]` with `g[2 * x + 1]`, and for `g[x][i]` at any `i`.
class Ownership {
 public:
  Ownership(const Kernel& kernel, AxisSet axes, const std::vector<Value>& writes);

  /// Whether no two elements write one place.
  [[nodiscard]] bool is_exclusive() const { return exclusive_; }
  /// Whether no other element writes the place of this read.
  [[nodiscard]] bool owns(const Instruction& read) const;

 private:
  struct Sum {
    std::map<Value, std::int64_t> factors{};
    std::int64_t constant = 0;
  };

  /// One index of all the writes, which tells apart the elements along one axis.
  struct Band {
    std::size_t index = 0;
    std::map<Value, std::int64_t> factors;
    std::int64_t stride = 0;
    std::int64_t low = 0;
    std::int64_t high = 0;
  };

  [[nodiscard]] Sum sum_of(Value index) const;
  void add_terms(Value value, std::int64_t factor, int depth, Sum& sum) const;
  /// The band, widened to hold this access too, if it then still fits one stride.
  [[nodiscard]] std::optional<Band> widened(Band band, const Instruction& access) const;
  [[nodiscard]] std::optional<Band> find_band(int axis, const std::vector<Value>& writes) const;

  const Kernel& kernel_;
  AxisSet axes_;
  std::vector<Band> bands_;
  bool exclusive_ = true;
};

/// Whether a value is computed only from constants, extents and `is_given` values, by pure operations.
template <typename IsGiven>
[[nodiscard]] bool follows_from(const Kernel& kernel, Value value, IsGiven is_given, int depth = 8) {
  const Instruction& source = kernel[value];
  if (is_given(value)) {
    return true;
  }
  if (depth == 0 || !is_pure(source.op) || source.op == Op::kInput || source.op == Op::kPosition ||
      source.op == Op::kLocalId) {
    return false;
  }
  for (const Value operand : source.operands()) {
    if (!follows_from(kernel, operand, is_given, depth - 1)) {
      return false;
    }
  }
  return true;
}

}  // namespace runnel::ir
