#include "runtime/ir/recipes/reals.hpp"

#include <cmath>

namespace runnel::ir {
namespace {

/// Those of the high word that belong to the fraction.
int fraction_bits(Number x) { return by_precision(x, 23, 20); }
int exponent_bias(Number x) { return by_precision(x, 127, 1023); }
int digits(Number x) { return by_precision(x, 24, 53); }

Number low_word(Number x) {
  return x.type() == Type::kFloat ? x.bits_as(Type::kUint) : x.apply(Op::kLowWord);
}

Number joined(Number low, Number high) {
  return {low.builder,
          low.builder->emit(Op::kJoin, Type::kDouble, 0, 0, {low.value, high.bits_as(Type::kUint).value})};
}

/// Halves whose products are exact. A float is masked, which cannot overflow.
Pair halves(Number x) {
  if (x.type() == Type::kFloat) {
    const Number high = with_high_word(x, high_word(x) & -4096);
    return {high, x - high};
  }
  const Number spread = x * (0x1p27 + 1);
  const Number high = spread - (spread - x);
  return {high, x - high};
}

/// If the sum is not exact, its neighbour with an odd last digit. A later rounding then cannot tie falsely.
Number sum_rounded_to_odd(Number a, Number b) {
  const Pair sum = exact_sum(a, b);
  const Number nudge = copy_sign(sum.high, sum.low) * std::ldexp(1 + 0x1p-10, -digits(a));
  return select((sum.low != 0) & ((low_word(sum.high) & 1) == 0), sum.high + nudge, sum.high);
}

Decomposed decompose_signed(Number x) {
  const Decomposed size = decompose(abs(x), 1);
  return {flip_sign(size.mantissa, high_word(x)), size.exponent};
}

}  // namespace

Number high_word(Number x) {
  return (x.type() == Type::kFloat ? x : x.apply(Op::kHighWord)).bits_as(Type::kInt);
}

Number with_high_word(Number x, Number word) {
  return x.type() == Type::kFloat ? word.bits_as(Type::kFloat) : joined(low_word(x), word);
}

Number flip_sign(Number x, Number word) { return with_high_word(x, high_word(x) ^ (word & INT32_MIN)); }

Number copy_sign(Number size, Number sign) {
  return with_high_word(size, (high_word(size) & INT32_MAX) | (high_word(sign) & INT32_MIN));
}

Number power_of_two(Number model, Number n) {
  return with_high_word(model.like(0), (n + exponent_bias(model)) << fraction_bits(model));
}

Number largest_exponent(std::span<const Number> numbers) {
  const Number model = numbers[0];
  Number largest = high_word(model) & INT32_MAX;
  for (const Number number : numbers.subspan(1)) {
    largest = max(largest, high_word(number) & INT32_MAX);
  }
  const Number exponent = (largest >> fraction_bits(model)) - exponent_bias(model);
  const Number limit = exponent.like(exponent_bias(model) - 1);
  return min(max(exponent, -limit), limit);
}

Number scaled(Number x, Number n) {
  const Number half = n >> 1;
  return x * power_of_two(x, half) * power_of_two(x, n - half);
}

// The step that may reach the denormals comes last, so that only it rounds.
Number scaled_far(Number x, Number n) {
  const int step = exponent_bias(x) - 1;
  const auto within = [](Number count, int most) {
    return min(max(count, count.like(-most)), count.like(most));
  };
  const Number last = within(n, step);
  return scaled(x, within(n - last, 2 * step)) * power_of_two(x, last);
}

Rounded round_product(Number x, double factor) {
  const Number rounder = x.like(std::ldexp(1.5, digits(x) - 1));  // Leaves a whole number in the low bits.
  const Number sum = factor == 1 ? x + rounder : mul_add(x, factor, rounder);
  return {sum - rounder, (low_word(sum) - low_word(rounder)).bits_as(Type::kInt)};
}

Decomposed decompose(Number x, double least) {
  const Number is_tiny = x < std::ldexp(1, 1 - exponent_bias(x));
  const Number normal = select(is_tiny, x * std::ldexp(1, digits(x)), x);
  const Number exponent = (high_word(normal) - high_word(x.like(least))) >> fraction_bits(x);
  return {with_high_word(normal, high_word(normal) - (exponent << fraction_bits(x))),
          exponent - select(is_tiny, exponent.like(digits(x)), 0)};
}

Number polynomial(Number x, std::span<const double> coefficients) {
  Number sum = x.like(coefficients.back());
  for (std::size_t i = coefficients.size() - 1; i-- > 0;) {
    sum = mul_add(sum, x, x.like(coefficients[i]));
  }
  return sum;
}

std::vector<double> series(int count, const std::function<double(int)>& term) {
  std::vector<double> coefficients(count);
  for (int i = 0; i < count; ++i) {
    coefficients[i] = term(i);
  }
  return coefficients;
}

double inverse_factorial(int n) {
  double factorial = 1;
  for (int i = 2; i <= n; ++i) {
    factorial *= i;
  }
  return 1 / factorial;
}

Pair exact_sum(Number a, Number b) {
  const Number sum = a + b;
  const Number taken = sum - a;
  return {sum, (a - (sum - taken)) + (b - taken)};
}

Pair ordered_sum(Number a, Number b) {
  const Number sum = a + b;
  return {sum, b - (sum - a)};
}

Pair exact_product(Number a, Number b, MulAdd device) {
  const Number product = a * b;
  if (device == MulAdd::kFused) {
    return {product, mul_add(a, b, -product)};
  }
  const Pair x = halves(a);
  const Pair y = halves(b);
  return {product, x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

// Boldo and Melquiond's method, on mantissas so that nothing in between leaves the range.
Number emulated_fma(Number a, Number b, Number c) {
  const Decomposed x = decompose_signed(a);
  const Decomposed y = decompose_signed(b);
  const Decomposed z = decompose_signed(c);
  const Number exponent = x.exponent + y.exponent;
  const Number gap = z.exponent - exponent;
  const int far = 2 * digits(a) + 8;
  const Number addend = z.mantissa * power_of_two(c, min(max(gap, gap.like(-far)), gap.like(far)));
  const Pair product = exact_product(x.mantissa, y.mantissa, MulAdd::kUnfused);
  const Pair sum = exact_sum(addend, product.high);
  const Number exact = scaled_far(sum.high + sum_rounded_to_odd(sum.low, product.low), exponent);
  const Number is_plain_product = is_finite(a) & is_finite(b) & (a != 0) & (b != 0);
  const Number with_product = select(c == 0, a * b, select(is_finite(c) & (gap <= far), exact, c));
  return select(is_plain_product, with_product, a * b + c);
}

Number refined_quotient(Number a, Number b, MulAdd device) {
  // Both move into the middle of the range, where no reciprocal or remainder overflows or is flushed.
  const int edge = exponent_bias(a) / 3;
  const double step = std::ldexp(1, 2 * edge + 2);
  const auto by_size = [&](Number x, double if_huge, double if_tiny) {
    return select(std::ldexp(1, edge) < abs(x), if_huge,
                  select(abs(x) < std::ldexp(1, -edge), x.like(if_tiny), 1));
  };
  const Number a_scale = by_size(a, 1 / step, step);
  const Number b_scale = by_size(b, 1 / step, step);
  const Number scales_cancel = a_scale == b_scale;
  const Number a_unscale = select(scales_cancel, 1, by_size(a, step, 1 / step));
  a = a * a_scale;
  b = b * b_scale;
  const Number inverse = 1 / b;
  const Number rough = a * inverse;
  const Pair back = exact_product(rough, b, device);
  const Number remainder = device == MulAdd::kFused ? mul_add(-rough, b, a) : a - back.high - back.low;
  const Number refined = mul_add(remainder, inverse, rough);
  return select(0 < abs(refined), refined, rough) * a_unscale * select(scales_cancel, 1, b_scale);
}

Number comparison_with_denormals(Op op, Number a, Number b) {
  // Numbers that seem equal are the same or both tiny. With the exponent of 1, tiny ones show their order.
  const auto lifted = [](Number x) {
    return with_high_word(x, high_word(x) | high_word(x.like(1))) - copy_sign(x.like(1), x);
  };
  const Number seem_equal = a == b;
  const Number is_less = lifted(a) < lifted(b);
  const Number is_greater = lifted(b) < lifted(a);
  if (op == Op::kLt || op == Op::kLe) {
    return (a < b) | (seem_equal & (op == Op::kLt ? is_less : ~is_greater));
  }
  const Number are_equal = seem_equal & ~(is_less | is_greater);
  return op == Op::kEq ? are_equal : ~are_equal;
}

}  // namespace runnel::ir
