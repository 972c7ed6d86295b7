#pragma once

// The IR's exact operations that no C++ operator spells. Signed integers wrap, by -fwrapv.

#include "backends/cpu/prelude/lanes.hpp"

namespace runnel::cpu::simd {

constexpr int kIntMin = -__INT_MAX__ - 1;
constexpr float kInfinity = __builtin_inff();

// clang-format off
template <typename T> RUNNEL_INLINE auto isnan(T a) { return cast<Ints>(a != a); }

/// If either is NaN, these two give b.
template <typename T> RUNNEL_INLINE T lesser(T a, T b) { return a < b ? a : b; }
template <typename T> RUNNEL_INLINE T greater(T a, T b) { return a > b ? a : b; }

template <typename T> RUNNEL_INLINE T real_min(T a, T b) { return select(isnan(b), a, lesser(a, b)); }
template <typename T> RUNNEL_INLINE T real_max(T a, T b) { return select(isnan(b), a, greater(a, b)); }
// clang-format on

RUNNEL_INLINE Ints abs(Ints a) { return a < 0 ? -a : a; }
RUNNEL_INLINE Uints abs(Uints a) { return a; }
RUNNEL_INLINE Floats abs(Floats a) { return Floats(Ints(a) & __INT_MAX__); }
RUNNEL_INLINE Doubles abs(Doubles a) { return Doubles(Vector<long long>(a) & __LONG_LONG_MAX__); }

RUNNEL_INLINE Uints popcount(Uints a) {
  const Uints by_2 = a - (a >> 1 & 0x55555555U);
  const Uints by_4 = (by_2 & 0x33333333U) + (by_2 >> 2 & 0x33333333U);
  return ((by_4 + (by_4 >> 4)) & 0x0F0F0F0FU) * 0x01010101U >> 24;
}

/// Negates `a` where the top bit of `sign` is set.
RUNNEL_INLINE Floats flip(Floats a, Ints sign) { return Floats(Ints(a) ^ (sign & kIntMin)); }

template <typename V>
RUNNEL_INLINE Ints isinf(V a) {
  return cast<Ints>(abs(a) == kInfinity);
}

template <typename V>
RUNNEL_INLINE V rsqrt(V a) {
  return 1 / sqrt(a);
}

RUNNEL_INLINE int quotient(int a, int b) { return b == 0 ? 0 : b == -1 ? -a : a / b; }
RUNNEL_INLINE uint quotient(uint a, uint b) { return b == 0 ? 0 : a / b; }

// A quotient of 32-bit integers that is not whole is too far from a whole number for a double to
// round it to one.
RUNNEL_INLINE Ints quotient(Ints a, Ints b) {
  const Ints trivial = (b == 0) | (b == -1);
  return select(trivial, a * b, cast<Ints>(cast<Doubles>(a) / cast<Doubles>(select(trivial, splat(1), b))));
}

RUNNEL_INLINE Uints quotient(Uints a, Uints b) {
  const auto widen = [](Uints value) { return cast<Doubles>(Ints(value) ^ kIntMin) + 0x1p31; };
  const Ints trivial = b <= 1;
  return select(trivial, a * b, Uints(cast<Ints>(widen(a) / widen(select(trivial, splat(2U), b)))));
}

RUNNEL_INLINE Uints mul_high(Uints a, Uints b) {
#ifdef __SSE2__
  // GCC would multiply all 64 bits. This instruction takes the lower word of each pair of lanes.
  using Pairs [[gnu::vector_size(sizeof(Uints))]] = unsigned long long;
  const auto product = [](Pairs x, Pairs y) {
#ifdef __AVX2__
    return Pairs(__builtin_ia32_pmuludq256(Ints(x), Ints(y)));
#else
    return Pairs(__builtin_ia32_pmuludq128(Ints(x), Ints(y)));
#endif
  };
  const Pairs odd = product(Pairs(a) >> 32, Pairs(b) >> 32);
  return Uints(product(Pairs(a), Pairs(b)) >> 32 | (odd & 0xffffffff00000000));
#else
  using Wide = Vector<unsigned long long>;
  return cast<Uints>(cast<Wide>(a) * cast<Wide>(b) >> 32);
#endif
}

/// To an integer type: saturates, and NaN gives 0.
template <typename To>
RUNNEL_INLINE Vector<To> saturate(Floats a) {
  constexpr float kLow = kSame<To, int> ? -0x1p31F : 0;
  const Ints too_high = a >= kLow + 0x1p32F;
  const auto whole = cast<Vector<To>>(Floats(Ints(greater(a, splat(kLow))) & ~too_high & (a == a)));
  return whole | (Vector<To>(too_high) & To(kSame<To, int> ? __INT_MAX__ : ~0U));
}

template <typename To>
RUNNEL_INLINE Vector<To> saturate(Doubles a) {
  constexpr double kLow = kSame<To, int> ? -0x1p31 : 0;
  const auto one = [](double x) { return x != x ? 0 : To(lesser(greater(x, kLow), kLow + (0x1p32 - 1))); };
  return Vector<To>{RUNNEL_LANES(one(a[lane]))};
}

RUNNEL_INLINE Ints index(Floats a) { return saturate<int>(floor(a + 0.25F)); }

RUNNEL_INLINE int index(float a) {
  const float nudged = a + 0.25F;
  if (RUNNEL_UNLIKELY(bitcast<uint>(nudged) >= bitcast<uint>(0x1p31F))) {
    return index(splat(a))[0];
  }
  return int(nudged);
}

}  // namespace runnel::cpu::simd
