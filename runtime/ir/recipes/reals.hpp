#pragma once

// The parts of floats and doubles, and arithmetic that loses none of them.

#include <limits>

#include "runtime/ir/recipes/number.hpp"

namespace runnel::ir {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Whether a device rounds kMulAdd once. Recipes hold either way, but are shorter if it does.
enum class MulAdd : std::uint8_t { kUnfused, kFused };

template <typename T>
[[nodiscard]] T by_precision(Number x, T of_float, T of_double) {
  return x.type() == Type::kFloat ? of_float : of_double;
}

/// The kInt that holds the sign and the exponent, and the same number with another.
[[nodiscard]] Number high_word(Number x);
[[nodiscard]] Number with_high_word(Number x, Number word);
/// `x`, negated if the top bit of a kInt is set.
[[nodiscard]] Number flip_sign(Number x, Number word);
[[nodiscard]] Number copy_sign(Number size, Number sign);
[[nodiscard]] inline Number is_finite(Number x) { return abs(x) < kInfinity; }
/// Unlike `min` and `max`, these keep a NaN.
[[nodiscard]] inline Number at_most(Number x, double limit) { return select(limit < x, limit, x); }
[[nodiscard]] inline Number at_least(Number x, double limit) { return select(x < limit, limit, x); }

/// `2^n` in the type of `model`, for a kInt that makes it a normal number.
[[nodiscard]] Number power_of_two(Number model, Number n);
/// The kInt exponent of the largest of these in size, limited so that it and its negation suit power_of_two.
[[nodiscard]] Number largest_exponent(std::span<const Number> numbers);

/// `x * 2^n`, for a kInt of up to twice the largest exponent either way, less four.
[[nodiscard]] Number scaled(Number x, Number n);
/// For any kInt.
[[nodiscard]] Number scaled_far(Number x, Number n);

struct Rounded {
  Number real;
  Number whole;  ///< The same as a kInt.
};
/// The whole number nearest to `x * factor`, which is below 2^22.
[[nodiscard]] Rounded round_product(Number x, double factor);

/// A positive number as `mantissa * 2^exponent`. A denormal that the device flushes gives rubbish.
struct Decomposed {
  Number mantissa;
  Number exponent;  ///< A kInt.
};
/// The mantissa lies between `least` and twice that.
[[nodiscard]] Decomposed decompose(Number x, double least);

/// The constant term comes first.
[[nodiscard]] Number polynomial(Number x, std::span<const double> coefficients);
/// `count` coefficients, from term number 0 on.
[[nodiscard]] std::vector<double> series(int count, const std::function<double(int)>& term);
[[nodiscard]] double inverse_factorial(int n);

/// A number with twice the digits: a rounded result and its error.
struct Pair {
  Number high;
  Number low;
};
[[nodiscard]] Pair exact_sum(Number a, Number b);
/// Shorter, if `a` is no smaller than `b`.
[[nodiscard]] Pair ordered_sum(Number a, Number b);
[[nodiscard]] Pair exact_product(Number a, Number b, MulAdd device);

/// kFma for a device that rounds twice.
[[nodiscard]] Number emulated_fma(Number a, Number b, Number c);
/// kDiv for a device that multiplies by a rough reciprocal. An exact quotient comes out exactly.
[[nodiscard]] Number refined_quotient(Number a, Number b, MulAdd device);
/// kLt, kLe, kEq or kNe for a device that takes denormals for zero.
[[nodiscard]] Number comparison_with_denormals(Op op, Number a, Number b);

}  // namespace runnel::ir
