#pragma once

// Arithmetic on ranges of values.

#include <cstdint>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// The numbers from `low` to `high`, both included. A bool is 0 or 1.
struct Range {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool is_point() const { return low == high; }
  friend bool operator==(const Range&, const Range&) = default;
};

[[nodiscard]] Range every_value(Type type);
/// The range of a constant, given as Instruction::bits.
[[nodiscard]] Range only_value(Type type, std::uint64_t bits);
[[nodiscard]] Range hull(const Range& a, const Range& b);
/// What exact results in `range` become in a type: integers wrap.
[[nodiscard]] Range wrapped(Type type, const Range& range);

/// Holds every result of an arithmetic operation on integers or bools in the given ranges. Where floats take
/// part it allows for neither rounding nor NaN. `operand` is the type of `a`.
[[nodiscard]] Range result_range(Op op, Type result, Type operand, const Range& a, const Range& b = {},
                                 const Range& c = {});

}  // namespace runnel::ir
