#include "runtime/ir/recipes/trigonometry.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace runnel::ir {
namespace {

using Coefficients = std::vector<double>;
using std::numbers::pi;

/// The bits of 2 / pi, after 64 zeros.
constexpr std::uint32_t kTwoOverPi[] = {
    0,          0,          0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041,
    0xFE5163AB, 0xDEBBC561, 0xB7246E3A, 0x424DD2E0, 0x06492EEA, 0x09D1921C, 0xFE1DEB1C, 0xB129A73E,
    0xE88235F5, 0x2EBB4484, 0xE99C7026, 0xB45F7E41, 0x3991D639, 0x835339F4, 0x9C845F8B, 0xBDF9283B,
    0x1FF897FF, 0xDE05980F, 0xEF2F118B, 0x5A0A6D1F, 0x6D367ECF, 0x27CB09B7, 0x4F463F66, 0x9E5FEA2D,
    0x7527BAC7, 0xEBE5F17B, 0x3D0739F7, 0x8A5292EA, 0x6BFB5FB1, 0x1F8D5D08, 0x56033046, 0xFC7B6BAB};

/// Pi / 2 as a sum of terms that fill a number.
Coefficients half_pi(Number x) {
  return by_precision(x, Coefficients{0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
                      Coefficients{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110});
}

/// `x` less `n` quarter turns, by Cody and Waite's method. Without fusion the terms are short, so that their
/// products with `n` are exact.
Number subtract_quarters(Number x, Number n, MulAdd device) {
  if (device == MulAdd::kFused) {
    for (const double term : half_pi(x)) {
      x = mul_add(n, -term, x);
    }
    return x;
  }
  const Coefficients terms =
      by_precision(x, Coefficients{0x1.92p+0, 0x1.fb4p-12, 0x1.444p-24, 0x1.68cp-39, 0x1.1a6264p-54},
                   Coefficients{0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104});
  Number errors = n * -terms.back();
  for (std::size_t i = 0; i + 1 < terms.size(); ++i) {
    const Pair rest = ordered_sum(x, n * -terms[i]);
    x = rest.high;
    errors = i + 3 < terms.size() ? errors : errors + rest.low;  // The first differences are exact.
  }
  return x + errors;
}

/// `count` words of 2 / pi from the bit `first` of the table, which is in one of its first `starts` words.
Numbers bits_of_two_over_pi(Number first, std::size_t count, std::size_t starts) {
  Numbers words;
  for (std::size_t i = 0; i < starts + count; ++i) {
    words.push_back(first.like(kTwoOverPi[i]));
  }
  for (std::size_t step = std::bit_floor(starts - 1); step > 0; step /= 2) {
    const Number moves = (first & static_cast<double>(32 * step)) != 0;
    for (std::size_t i = 0; i < count + step && i + step < words.size(); ++i) {
      words[i] = select(moves, words[i + step], words[i]);
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    words[i] = (words[i] << first) | (words[i + 1] >> 1 >> ~first);
  }
  words.resize(count, first);
  return words;
}

/// Adds `factor` times `words` to `sum`, `shift` words higher. The highest word is first, and the sum wraps.
void add_product(Numbers& sum, const Numbers& words, Number factor, std::size_t shift) {
  Number carry = factor.like(0);
  for (std::size_t i = words.size(); i-- > shift;) {
    const Number low = words[i] * factor + carry;
    Number& target = sum[i - shift];
    target = target + low;
    carry = words[i].apply(Op::kMulHigh, factor.value) + (low < carry).to(Type::kUint) +
            (target < low).to(Type::kUint);
  }
}

/// Payne and Hanek's method: only those bits of 2 / pi are used that affect the fraction of a turn. Gives the
/// quarter turns and the rest of a positive angle.
Numbers reduce_huge(Number x, MulAdd device) {
  const bool is_float = x.type() == Type::kFloat;
  const Number high = high_word(x).bits_as(Type::kUint);
  const int fraction_bits = is_float ? 23 : 20;
  const Number leading = (high & ((1 << fraction_bits) - 1)) | (1 << fraction_bits);
  // The last digit has the exponent less these. Two bits above it count quarters, and the table starts early.
  const Number first = (high >> fraction_bits) - ((is_float ? 150 : 1075) + 2 - 64);
  const Numbers words = bits_of_two_over_pi(first, is_float ? 3 : 6, is_float ? 6 : 33);
  Numbers turn(words.size(), high.like(0));
  add_product(turn, words, leading, is_float ? 0 : 1);
  if (!is_float) {
    add_product(turn, words, x.apply(Op::kLowWord), 0);
  }
  const Number quarters = (turn[0] + 0x20000000) >> 30;
  turn[0] = turn[0] - (quarters << 30);
  const Number sign = turn[0].bits_as(Type::kInt) >> 31;
  Pair fraction{x.like(0), x.like(0)};
  const int width = is_float ? 16 : 32;  // So many bits convert exactly.
  for (int bit = 0; bit < 32 * std::ssize(turn); bit += width) {
    const Number digit = ((turn[bit / 32] ^ sign.bits_as(Type::kUint)) << (bit % 32)) >> (32 - width);
    const Pair sum = ordered_sum(fraction.high, digit.to(x.type()) * std::ldexp(1, 2 - bit - width));
    fraction = {sum.high, fraction.low + sum.low};
  }
  const Coefficients quarter = half_pi(x);
  const Pair rest = exact_product(fraction.high, x.like(quarter[0]), device);
  const Number small = mul_add(fraction.low, quarter[0], mul_add(fraction.high, quarter[1], rest.low));
  return {quarters.bits_as(Type::kInt), select(x < kInfinity, flip_sign(rest.high + small, sign), kNan)};
}

Number sine_at(const Angle& angle, Number quarters) {
  return flip_sign(select((quarters & 1) != 0, angle.cosine, angle.sine), quarters << 30);
}

/// Of a tangent from 0 to 1.
Number arctangent(Number t) {
  if (t.type() == Type::kFloat) {  // A minimax fit.
    const Coefficients fit{-0.333331674,  0.199941367,  -0.142141998,  0.10678903,
                           -0.0758049637, 0.0435525514, -0.0165805668, 0.00297443406};
    return mul_add(t * t * t, polynomial(t * t, fit), t);
  }
  const Number is_wide = 0.5 < t;
  const Number u = select(is_wide, (t - 1) / (t + 1), t);
  const Number tail =
      polynomial(u * u, series(25, [](int i) { return (i % 2 == 0 ? -1.0 : 1.0) / (2 * i + 3); }));
  const Number angle = mul_add(u * u * u, tail, u);
  return select(is_wide, pi / 4 + (angle + half_pi(t)[1] / 2), angle);
}

Number other_leg(Number x) { return sqrt((1 - x) * (1 + x)); }

}  // namespace

Angle reduce_angle(Number x, MulAdd device) {
  const Number size = abs(x);
  const Rounded n = round_product(size, 2 / pi);
  const double huge = by_precision(x, device == MulAdd::kFused ? 0x1p16 : 0x1p13, 0x1p20);
  const Numbers reduced = unless_rare(huge < size, {n.whole, subtract_quarters(size, n.real, device)},
                                      [&] { return reduce_huge(size, device); });
  const Number r = reduced[1];
  const Number square = r * r;
  const auto taylor = [](int first) {
    return series(
        8, [=](int i) { return ((first + 2 * i) % 4 < 2 ? 1 : -1) * inverse_factorial(first + 2 * i); });
  };
  // Those of floats are fits.
  const Number sine_tail = polynomial(
      square,
      by_precision(x, Coefficients{-0.166666667, 0.00833333163, -0.000198399567, 2.72335009e-6}, taylor(3)));
  const Number cosine_tail = polynomial(
      square, by_precision(x, Coefficients{0.0416666083, -0.00138863095, 2.43487102e-05}, taylor(4)));
  const Number sign = high_word(x) >> 31;
  return {(reduced[0] ^ sign) - sign, flip_sign(mul_add(r * square, sine_tail, r), sign),
          mul_add(square, mul_add(square, cosine_tail, x.like(-0.5)), x.like(1))};
}

Number sin(const Angle& angle) { return sine_at(angle, angle.quarters); }
Number cos(const Angle& angle) { return sine_at(angle, angle.quarters + 1); }
Number tan(const Angle& angle) { return sin(angle) / cos(angle); }

Number atan2(Number y, Number x) {
  const Number is_steep = abs(x) < abs(y);
  const Number ratio = select(is_steep, abs(x), abs(y)) / select(is_steep, abs(y), abs(x));
  const Number shallow = arctangent(select(abs(x) == abs(y), (x != 0).to(x.type()), ratio));
  const Coefficients quarter = half_pi(x);
  const Number acute = select(is_steep, quarter[0] - (shallow - quarter[1]), shallow);
  return copy_sign(select(high_word(x) < 0, 2 * quarter[0] - (acute - 2 * quarter[1]), acute), y);
}

Number asin(Number x) { return atan2(x, other_leg(x)); }
Number acos(Number x) { return atan2(other_leg(x), x); }

}  // namespace runnel::ir
