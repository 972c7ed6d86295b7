#pragma once

// The maths functions, on whole vectors. Each lane's result depends on that lane alone.
// The polynomials are minimax fits of the relative error over the stated range.

#include "backends/cpu/prelude/arithmetic.hpp"

namespace runnel::cpu::simd {

constexpr float kLog2E = 1.44269504F;
constexpr float kLn2 = 0.693147181F;
constexpr float kHalfPi = 1.57079633F;
/// Adding this rounds a small float to a whole number, and leaves it in the low bits.
constexpr float kRounder = 0x1.8p23F;

/// Coefficients start with the constant term.
template <typename V, typename T, typename... Rest>
RUNNEL_INLINE V polynomial(V x, T first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else if constexpr (kSame<T, float>) {
    return multiply_add(polynomial(x, rest...), x, splat(first));
  } else {
    return polynomial(x, rest...) * x + first;
  }
}

/// Replaces the lanes that a vector formula does not cover by the C library's answers.
template <typename Function>
RUNNEL_INLINE Floats patch(Floats result, Ints uncovered, Function function) {
  for (uint rest = lane_bits(uncovered); RUNNEL_UNLIKELY(rest != 0); rest &= rest - 1) {
    result[__builtin_ctz(rest)] = function(__builtin_ctz(rest));
  }
  return result;
}

/// `a * 2^n` for |n| up to 250, in two steps so that it overflows and underflows as it should.
RUNNEL_INLINE Floats scale(Floats a, Ints n) {
  const Ints half = n >> 1;
  return a * Floats((half + 127) << 23) * Floats((n - half + 127) << 23);
}

/// For |r| up to ln(2) / 2.
RUNNEL_INLINE Floats exp_near_zero(Floats r) {
  return polynomial(r, 1.0F, 1.0F, 0.49999994F, 0.166665196F, 0.0416683964F, 0.0083687976F, 0.00138144207F);
}

/// `exp(x) * 2^Shift`.
template <int Shift = 0>
RUNNEL_INLINE Floats exp(Floats x) {
  const auto reduce = [](Floats a, Ints& power) {
    const Floats rounded = multiply_add(a, splat(kLog2E), splat(kRounder));
    const Floats n = rounded - kRounder;
    power = Ints(rounded) + Shift;
    return exp_near_zero(multiply_add(n, splat(-1.42860682e-6F), multiply_add(n, splat(-0x1.62e4p-1F), a)));
  };
  Ints power;
  if (RUNNEL_UNLIKELY(any(~(abs(x) < 85.0F)))) {
    const Floats mantissa = reduce(lesser(splat(110.0F), greater(splat(-110.0F), x)), power);
    return scale(mantissa, power - bitcast<int>(kRounder));
  }
  const Floats mantissa = reduce(x, power);
  return Floats(Ints(mantissa) + (power << 23));
}

RUNNEL_INLINE Floats exp2(Floats x) {
  x = lesser(splat(160.0F), greater(splat(-160.0F), x));
  const Floats rounded = x + kRounder;
  return scale(exp_near_zero((x - (rounded - kRounder)) * kLn2), Ints(rounded) - bitcast<int>(kRounder));
}

/// A number as `mantissa * 2^exponent`, with the mantissa between sqrt(1/2) and sqrt(2).
struct Split {
  Floats mantissa;
  Floats exponent;  ///< The number's logarithm if that is not finite.
};

RUNNEL_INLINE Split split(Floats x) {
  const auto of_normal = [](Floats a) {
    const Ints exponent = (Ints(a) - bitcast<int>(0.707106781F)) >> 23;
    return Split{Floats(Ints(a) - (exponent << 23)), cast<Floats>(exponent)};
  };
  // Adding one to the exponent field also turns infinity and NaN negative.
  if (RUNNEL_UNLIKELY(any(Ints(x) + (1 << 23) < (2 << 23)))) {
    const Ints tiny = x < __FLT_MIN__;
    Split parts = of_normal(select(tiny, x * 0x1p24F, x));
    parts.exponent = select(x < kInfinity, select(tiny, parts.exponent - 24, parts.exponent), x);
    parts.exponent =
        select(x == 0, splat(-kInfinity), select(x < 0, splat(__builtin_nanf("")), parts.exponent));
    return parts;
  }
  return of_normal(x);
}

RUNNEL_INLINE Floats log_of_mantissa(Floats mantissa) {
  const Floats f = mantissa - 1;
  const Floats square = f * f;
  const Floats even = polynomial(square, -0.499999911F, -0.250017613F, -0.165702969F, -0.143093988F);
  const Floats odd = polynomial(square, 0.333339512F, 0.199620202F, 0.149183497F, 0.0873619244F);
  return multiply_add(multiply_add(odd, f, even), square, f);
}

RUNNEL_INLINE Floats log(Floats x) {
  const Split parts = split(x);
  return multiply_add(parts.exponent, splat(kLn2), log_of_mantissa(parts.mantissa));
}

RUNNEL_INLINE Floats log2(Floats x) {
  const Split parts = split(x);
  return multiply_add(log_of_mantissa(parts.mantissa), splat(kLog2E), parts.exponent);
}

/// Works in doubles, so a power that a float can hold comes out exactly.
static inline Floats pow(Floats x, Floats y) {
  const Split parts = split(select(x == 0, splat(1.0F), abs(x)));
  const Doubles mantissa = cast<Doubles>(parts.mantissa);
  const Doubles s = (mantissa - 1) / (mantissa + 1);
  const Doubles ln = s * polynomial(s * s, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13);
  const Doubles power = cast<Doubles>(y) * (cast<Doubles>(parts.exponent) + ln * 1.4426950408889634);
  const Floats rough = cast<Floats>(power);
  const Floats rounded = rough + kRounder;
  const Doubles r = (power - cast<Doubles>(rounded - kRounder)) * 0.6931471805599453;
  const Doubles series =
      polynomial(r, 1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320);
  Floats result = scale(cast<Floats>(series), Ints(rounded) - bitcast<int>(kRounder));

  const Ints at_zero = (x == 0) & (y != 0);
  result = select(at_zero | (abs(rough) > 160), select(at_zero, -y, rough) > 0 ? splat(kInfinity) : Floats{},
                  result);
  const Ints whole = trunc(y) == y;
  result = flip(result, Ints(x) & whole & (trunc(y * 0.5F) != y * 0.5F));
  result = select((x < 0) & ~whole, splat(__builtin_nanf("")), result);
  return patch(result, ~((abs(x) < kInfinity) & (abs(y) < kInfinity)),
               [&](int lane) { return __builtin_powf(x[lane], y[lane]); });
}

/// An angle as a number of quarter turns, and the sine and cosine of what is left.
struct Turns {
  Ints quarters;
  Floats sine;
  Floats cosine;
  Ints uncovered;
};

RUNNEL_INLINE Turns turns(Floats x) {
  const Floats rounded = multiply_add(x, splat(1 / kHalfPi), splat(kRounder));
  const Doubles n = cast<Doubles>(rounded - kRounder);
  const Floats r = cast<Floats>(cast<Doubles>(x) - n * 0x1.921fb544p0 - n * 0x1.0b4611a626331p-34);
  const Floats square = r * r;  // up to 0.68
  const Floats sine = multiply_add(abs(r) * square,
                                   polynomial(square, -0.166666508F, 0.0083319312F, -0.00019484412F), abs(r));
  return {Ints(rounded), flip(sine, Ints(r)),
          polynomial(square, 1.0F, -0.5F, 0.0416666083F, -0.00138863095F, 2.43487102e-05F), abs(x) > 2e5F};
}

RUNNEL_INLINE Floats sine_at(const Turns& angle, Ints quarters) {
  return flip(select(quarters << 31 >> 31, angle.cosine, angle.sine), quarters << 30);
}

static inline Floats sin(Floats x) {
  const Turns angle = turns(x);
  return patch(sine_at(angle, angle.quarters), angle.uncovered,
               [&](int lane) { return __builtin_sinf(x[lane]); });
}

static inline Floats cos(Floats x) {
  const Turns angle = turns(x);
  return patch(sine_at(angle, angle.quarters + 1), angle.uncovered,
               [&](int lane) { return __builtin_cosf(x[lane]); });
}

static inline Floats tan(Floats x) {
  const Turns angle = turns(x);
  return patch(sine_at(angle, angle.quarters) / sine_at(angle, angle.quarters + 1), angle.uncovered,
               [&](int lane) { return __builtin_tanf(x[lane]); });
}

static inline Floats atan2(Floats y, Floats x) {
  const Ints steep = abs(y) > abs(x);
  Floats t = select(steep, abs(x), abs(y)) / select(steep, abs(y), abs(x));  // from 0 to 1
  t = select(abs(x) == abs(y), select(x == 0, Floats{}, splat(1.0F)), t);
  const Floats square = t * t;
  const Floats series = polynomial(square, -0.333331674F, 0.199941367F, -0.142141998F, 0.10678903F,
                                   -0.0758049637F, 0.0435525514F, -0.0165805668F, 0.00297443406F);
  Floats angle = multiply_add(t * square, series, t);
  angle = select(steep, kHalfPi - angle, angle);
  return flip(select(Ints(x) < 0, 2 * kHalfPi - angle, angle), Ints(y));
}

RUNNEL_INLINE Floats atan(Floats x) { return atan2(x, splat(1.0F)); }
RUNNEL_INLINE Floats asin(Floats x) { return atan2(x, sqrt((1 - x) * (1 + x))); }
RUNNEL_INLINE Floats acos(Floats x) { return atan2(sqrt((1 - x) * (1 + x)), x); }

static inline Floats cosh(Floats x) {
  const Floats half = exp<-1>(abs(x));
  return half + 0.25F / half;
}

static inline Floats sinh(Floats x) {
  const Floats a = abs(x);
  const Floats half = exp<-1>(a);
  const Floats series = polynomial(a * a, 1.0F / 6, 1.0F / 120, 1.0F / 5040, 1.0F / 362880, 1.0F / 39916800);
  return flip(select(a < 1, multiply_add(a * a * a, series, a), half - 0.25F / half), Ints(x));
}

static inline Floats tanh(Floats x) {
  const Floats a = lesser(splat(10.0F), abs(x));
  const Floats square = a * a;
  const Floats near_zero =
      a * polynomial(square, 1.0F, 1.0F / 9, 1.0F / 945) / polynomial(square, 1.0F, 4.0F / 9, 1.0F / 63);
  return flip(select(a < 0.625F, near_zero, 1 - 2 / (exp(a + a) + 1)), Ints(x));
}

/// Exact: while the quotient is this small, doubles hold its product with b.
static inline Floats fmod(Floats a, Floats b) {
  const Ints covered = (abs(a) * 0x1p-27F < abs(b)) & (abs(b) < kInfinity);
  const Doubles top = cast<Doubles>(Floats(Ints(abs(a)) & covered));
  const Doubles bottom = cast<Doubles>(select(covered, abs(b), splat(1.0F)));
  const Floats rest = cast<Floats>(top - cast<Doubles>(cast<Ints>(top / bottom)) * bottom);
  return patch(flip(rest, Ints(a)), ~covered, [&](int lane) { return __builtin_fmodf(a[lane], b[lane]); });
}

static inline Doubles fmod(Doubles a, Doubles b) {
  return Doubles{RUNNEL_LANES(__builtin_fmod(a[lane], b[lane]))};
}

}  // namespace runnel::cpu::simd
