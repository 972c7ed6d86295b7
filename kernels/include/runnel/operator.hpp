#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <runnel/kernel.hpp>
#include <utility>

namespace runnel {

/// In place of an axis: all the elements, in C order. Other axes count from 0, or from -1 at the last.
inline constexpr int kAllAxes = std::numeric_limits<int>::min();

/// How an algorithm combines two elements, the earlier one first.
class Operator {
 public:
  /// For numbers, and for vectors component by component. Integer sums wrap. A NaN wins kMin and kMax.
  /// Scoped, so that none passes for an axis or an initial value.
  enum class Builtin : std::uint8_t { kSum, kMin, kMax };
  static constexpr Builtin kSum = Builtin::kSum;
  static constexpr Builtin kMin = Builtin::kMin;
  static constexpr Builtin kMax = Builtin::kMax;

  Operator(Builtin builtin) : builtin_(builtin) {}

  /// A kernel that returns an element from two, has it as an `out` parameter, or is a reduction.
  /// It need not commute. It must be associative: if samples show otherwise, an algorithm throws
  /// CompileError.
  Operator(Kernel kernel) : kernel_(std::move(kernel)) {}

  [[nodiscard]] const std::optional<Builtin>& builtin() const { return builtin_; }
  [[nodiscard]] const std::optional<Kernel>& kernel() const { return kernel_; }

 private:
  std::optional<Builtin> builtin_;
  std::optional<Kernel> kernel_;
};

}  // namespace runnel
