#include "runtime/ir/recipes/exponentials.hpp"

#include <cmath>
#include <numbers>

namespace runnel::ir {
namespace {

using Coefficients = std::vector<double>;
using std::numbers::ln2;
using std::numbers::log10e;
using std::numbers::log2e;

/// The product of the first part with any exponent is exact.
Pair ln2_for(Number x) {
  return {x.like(by_precision(x, 0x1.62e4p-1, 0x1.62e42fefa4p-1)),
          x.like(by_precision(x, 0x1.7f7d1cp-20, -0x1.8432a1b0e2634p-43))};
}

/// Beyond these, `exp` is 0 or infinite.
Number within_exp_range(Number x) {
  const double limit = by_precision(x, 110, 760);
  return at_least(at_most(x, limit), -limit);
}

/// A number as `doublings * ln 2 + rest`, where the rest is at most half of ln 2.
struct Reduced {
  Number doublings;
  Number rest;
};

Reduced reduce(Number x) {
  const Rounded n = round_product(x, log2e);
  return {n.whole, mul_add(n.real, -ln2_for(x).low, mul_add(n.real, -ln2_for(x).high, x))};
}

/// `(exp(r) - 1 - r) / r^2`.
Number exp_curvature(Number r) {
  return polynomial(r, series(by_precision(r, 7, 12), [](int i) { return inverse_factorial(i + 2); }));
}

Number exp_near_zero(Number r) {
  if (r.type() == Type::kFloat) {  // A minimax fit.
    return polynomial(r,
                      Coefficients{1, 1, 0.49999994, 0.166665196, 0.0416683964, 0.0083687976, 0.00138144207});
  }
  return 1 + mul_add(r * r, exp_curvature(r), r);
}

Number half_of_exp(Number x) {
  const Reduced reduced = reduce(within_exp_range(x));
  return scaled(exp_near_zero(reduced.rest), reduced.doublings - 1);
}

/// Little more than half a unit off, so that a result that fits comes out exactly.
Decomposed exp_of_pair(Pair x) {
  const Rounded n = round_product(x.high, log2e);
  const Pair log_of_two = ln2_for(x.high);
  const Pair r =
      exact_sum(mul_add(n.real, -log_of_two.high, x.high), mul_add(n.real, -log_of_two.low, x.low));
  const Pair linear = ordered_sum(r.high.like(1), r.high);
  const Number small = mul_add(r.low, r.high, r.low) + linear.low;
  return {linear.high + mul_add(r.high * r.high, exp_curvature(r.high), small), n.whole};
}

constexpr double kLeastMantissa = std::numbers::sqrt2 / 2;

Number log_of_mantissa(Number mantissa) {
  const Number f = mantissa - 1;
  if (f.type() == Type::kFloat) {  // A minimax fit.
    const Number square = f * f;
    const Number even =
        polynomial(square, Coefficients{-0.499999911, -0.250017613, -0.165702969, -0.143093988});
    const Number odd = polynomial(square, Coefficients{0.333339512, 0.199620202, 0.149183497, 0.0873619244});
    return mul_add(mul_add(odd, f, even), square, f);
  }
  const Number s = f / (2 + f);
  const Number tail = s * s * polynomial(s * s, series(10, [](int i) { return 2.0 / (2 * i + 3); }));
  return mul_add(s, tail - f, f);
}

/// `combine` takes the exponent and the logarithm of the mantissa.
template <typename Combine>
Number logarithm(Number x, Combine combine) {
  const Decomposed parts = decompose(x, kLeastMantissa);
  const Number ordinary = combine(parts.exponent.to(x.type()), log_of_mantissa(parts.mantissa));
  const Number of_positive = select(x < kInfinity, ordinary, x);
  return select(0 < x, of_positive, select(x == 0, x.like(-kInfinity), kNan));
}

/// Of a positive, finite number: twice the inverse hyperbolic tangent of (m - 1) / (m + 1).
Pair log_as_pair(Number x, MulAdd device) {
  const Decomposed parts = decompose(x, kLeastMantissa);
  const Number f = parts.mantissa - 1;
  const Pair below = ordered_sum(f.like(2), f);
  const Number inverse = 1 / below.high;
  const Number s = f * inverse;
  const Pair back = exact_product(s, below.high, device);
  const Number s_low = (f - back.high - back.low - s * below.low) * inverse;
  const Pair square = exact_product(s, s, device);
  const Number higher =
      polynomial(square.high, series(by_precision(x, 5, 11), [](int i) { return 2.0 / (2 * i + 5); }));
  const Number slope = 2 * (1 + square.high);
  Pair sum{2 * s, slope * s_low};
  if (x.type() == Type::kFloat) {
    sum.low = mul_add(s * square.high, mul_add(higher, square.high, s.like(2.0 / 3)), sum.low);
  } else {  // Far larger exponents magnify the error of the cubic term.
    const Pair cube = exact_product(s, square.high, device);
    const Pair term = exact_product(cube.high, s.like(2.0 / 3), device);
    const Pair head = ordered_sum(sum.high, term.high);
    const Number errors =
        term.low + cube.high * 0x1.5555555555555p-55 + (cube.low + s * square.low) * (2.0 / 3);
    sum = {head.high, mul_add(cube.high * square.high, higher, sum.low + head.low + errors)};
  }
  const Number exponent = parts.exponent.to(x.type());
  const Pair head = ordered_sum(exponent * ln2_for(x).high, sum.high);
  return ordered_sum(head.high, mul_add(exponent, ln2_for(x).low, head.low) + sum.low);
}

/// For |x| up to 0.875.
Number erf_near_zero(Number x) {
  Coefficients terms = series(by_precision(x, 10, 18), [](int i) {
    return (i % 2 == 0 ? 2 : -2) * std::numbers::inv_sqrtpi * inverse_factorial(i) / (2 * i + 1);
  });
  terms[0] = 0.128379167095512574;  // Less the 1 that is added exactly.
  // A device may flush the smaller term of a tiny sum.
  return select(abs(x) < 1e-20, x * (2 * std::numbers::inv_sqrtpi), mul_add(x, polynomial(x * x, terms), x));
}

/// From 0.45 on. Chebyshev fits of (1 + 2x) exp(x^2) erfc(x) - 1, in a variable that stays finite.
Number erfc_of_large(Number x, MulAdd device) {
  const Coefficients single{0.276978387,    -0.0927637989, -0.166031042,  0.164049999,    -0.0542079768,
                            -0.00801805479, 0.00864363184, 0.00119198369, -0.00124292475, -0.000281574877};
  const Coefficients wide{
      0.23299511862555251,    -0.13962111684056249,   0.015379652102619729,    0.068097054254688559,
      -0.10103906603630201,   0.093732834998527395,   -0.066330365812310252,   0.037167515533963916,
      -0.016197734056183002,  0.0050319700164665213,  -0.00075777330393574413, -0.00019925695064257937,
      0.00015062176465736064, -2.4398121467939371e-5, -1.1222360312950612e-5,  5.7066648639270264e-6,
      2.9460182369185766e-7,  -8.197801349771327e-7,  7.346456859223319e-8,    1.0349581172287138e-7,
      -1.695962284854711e-8,  -9.7413760377407044e-9, 1.5055802489040536e-9};
  x = at_most(x, by_precision(x, 10.25, 27.4));
  const double middle = by_precision(x, 2, 4);
  const Number fit = polynomial((x - middle) / (x + middle), by_precision(x, single, wide));
  const Pair exponent = exact_product(x, -x, device);
  const Decomposed decay = exp_of_pair(exponent);
  const Pair below = exact_sum(x.like(1), x + x);
  const Number factor = fit - below.low / below.high * (1 + fit);
  return scaled(mul_add(decay.mantissa, factor, decay.mantissa) / below.high, decay.exponent);
}

}  // namespace

Number exp(Number x) {
  const Reduced reduced = reduce(within_exp_range(x));
  return scaled(exp_near_zero(reduced.rest), reduced.doublings);
}

Number exp2(Number x) {
  const double limit = by_precision(x, 160, 1100);
  x = at_least(at_most(x, limit), -limit);
  const Rounded n = round_product(x, 1);
  return scaled(exp_near_zero((x - n.real) * ln2), n.whole);
}

Number expm1(Number x) {
  const Reduced reduced = reduce(at_least(at_most(x, by_precision(x, 89, 710)), -40));
  const Number r = reduced.rest;
  const Number half_power = scaled(x.like(1), reduced.doublings - 1);
  const Number half = mul_add(half_power, mul_add(r * r, exp_curvature(r), r), half_power - 0.5);
  return select(abs(x) < 0x1p-60, x, half + half);
}

Number log(Number x) {
  return logarithm(x, [](Number exponent, Number rest) { return mul_add(exponent, ln2, rest); });
}

Number log2(Number x) {
  return logarithm(x, [](Number exponent, Number rest) { return mul_add(rest, log2e, exponent); });
}

Number log10(Number x) {
  return logarithm(x, [](Number exponent, Number rest) {
    const Number small =
        mul_add(rest, log10e, exponent * by_precision(rest, 0x1.3509f8p-18, -0x1.80433b83b532ap-44));
    return mul_add(exponent, by_precision(rest, 0x1.344p-2, 0x1.34413509f8p-2), small);
  });
}

Number log1p(Number x) {
  const Number sum = 1 + x;
  const Number corrected = logarithm(sum, [&](Number exponent, Number rest) {
    return mul_add(exponent, ln2, rest + (x - (sum - 1)) / sum);
  });
  return select(sum == 1, x, corrected);
}

Number sinh(Number x) {
  const Number a = abs(x);
  const Number half = half_of_exp(a);
  const Number tail =
      polynomial(a * a, series(by_precision(x, 5, 9), [](int i) { return inverse_factorial(2 * i + 3); }));
  return copy_sign(select(a < 1, mul_add(a * a * a, tail, a), half - 0.25 / half), x);
}

Number cosh(Number x) {
  const Number half = half_of_exp(abs(x));
  return half + 0.25 / half;
}

Number tanh(Number x) {
  const Number a = at_most(abs(x), 20);
  const Number grown = expm1(a + a);
  return copy_sign(select(a < 1, grown / (grown + 2), 1 - 2 / (grown + 2)), x);
}

Number pow(Number x, Number y, MulAdd device) {
  const Number a = abs(x);
  const Pair log_a = log_as_pair(a, device);
  const Pair product = exact_product(y, log_a.high, device);
  const Decomposed power = exp_of_pair({product.high, mul_add(y, log_a.low, product.low)});
  const Number is_in_range = (abs(product.high) < by_precision(x, 110, 760)) & (0 < a) & (a < kInfinity);
  const Number extreme = select((1 < a) == (0 < y), x.like(kInfinity), 0);
  const Number size = select(a == 1, 1, select(is_in_range, scaled(power.mantissa, power.exponent), extreme));
  const Number is_whole = y.apply(Op::kTrunc) == y;
  const Number is_odd = is_whole & ((y * 0.5).apply(Op::kTrunc) != y * 0.5);
  const Number has_no_value =
      x.apply(Op::kIsNan) | y.apply(Op::kIsNan) | ((x < 0) & is_finite(x) & ~is_whole);
  return select((y == 0) | (x == 1), 1, select(has_no_value, kNan, select(is_odd, copy_sign(size, x), size)));
}

// Two of Halley's steps, and one of Newton's with an exact remainder.
Number cbrt(Number x, MulAdd device) {
  const Decomposed parts = decompose(abs(x), 1);
  const Number thirds = (((parts.exponent + 1200) * 21846) >> 16) - 400;
  const Number cube = scaled(parts.mantissa, parts.exponent - thirds * 3);
  Number root = mul_add(cube, 0.15, x.like(0.92));
  for (int step = 0; step < 2; ++step) {
    const Number guess = root * root * root;
    root = root * (guess + 2 * cube) / (2 * guess + cube);
  }
  const Pair square = exact_product(root, root, device);
  const Pair guess = exact_product(square.high, root, device);
  root = root - mul_add(square.low, root, guess.high - cube + guess.low) / (3 * square.high);
  return select((x != 0) & is_finite(x), copy_sign(scaled(root, thirds), x), x * 0.5);
}

Number erf(Number x, MulAdd device) {
  return select(abs(x) < 0.875, erf_near_zero(x), copy_sign(1 - erfc_of_large(abs(x), device), x));
}

Number erfc(Number x, MulAdd device) {
  const Number tail = erfc_of_large(abs(x), device);
  return select(abs(x) < 0.46875, 1 - erf_near_zero(x), select(x < 0, 2 - tail, tail));
}

}  // namespace runnel::ir
