#pragma once

// Vectors, and the few operations on them that depend on the processor.

#include "backends/cpu/prelude/abi.hpp"

#define RUNNEL_INLINE static inline __attribute__((always_inline))
#define RUNNEL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// RUNNEL_LANES(e) lists the expression e once for each value of the constant `lane`.
#define RUNNEL_LANE(number, ...)                  \
  ({                                              \
    [[maybe_unused]] constexpr int lane = number; \
    __VA_ARGS__;                                  \
  })
#define RUNNEL_FOUR_LANES(first, ...)                                                                        \
  RUNNEL_LANE(first, __VA_ARGS__), RUNNEL_LANE(first + 1, __VA_ARGS__), RUNNEL_LANE(first + 2, __VA_ARGS__), \
      RUNNEL_LANE(first + 3, __VA_ARGS__)

// RUNNEL_INDICES(f) lists f(0), f(1) and so on as constant expressions.
#ifdef __AVX2__
#define RUNNEL_LANES(...) RUNNEL_FOUR_LANES(0, __VA_ARGS__), RUNNEL_FOUR_LANES(4, __VA_ARGS__)
#define RUNNEL_INDICES(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
#define RUNNEL_LANES(...) RUNNEL_FOUR_LANES(0, __VA_ARGS__)
#define RUNNEL_INDICES(f) f(0), f(1), f(2), f(3)
#endif

#if __has_builtin(__builtin_shufflevector)
#define RUNNEL_SHUFFLE(a, b, f) __builtin_shufflevector(a, b, RUNNEL_INDICES(f))
#else
#define RUNNEL_SHUFFLE(a, b, f) __builtin_shuffle(a, b, Ints{RUNNEL_INDICES(f)})
#endif

namespace runnel::cpu::simd {

#ifdef __AVX2__
constexpr int kWidth = 8;
#else
constexpr int kWidth = 4;
#endif

template <typename T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * kWidth)));
};
template <typename T>
using Vector = typename VectorOf<T>::Type;

// A bool, in a vector or alone, is an int with all bits set or none.
using uint = unsigned;
using Ints = Vector<int>;
using Uints = Vector<uint>;
using Floats = Vector<float>;
using Doubles = Vector<double>;

constexpr uint kAllLanes = (1U << kWidth) - 1;

template <typename A, typename B>
constexpr bool kSame = __is_same(A, B);

template <typename To, typename From>
RUNNEL_INLINE To bitcast(From value) {
  return __builtin_bit_cast(To, value);
}

/// C's conversion, in each lane.
template <typename To, typename From>
RUNNEL_INLINE To cast(From value) {
  return __builtin_convertvector(value, To);
}

/// From any address.
template <typename T>
RUNNEL_INLINE T load(const void* address) {
  T value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

template <typename T>
RUNNEL_INLINE void store(void* address, T value) {
  __builtin_memcpy(address, &value, sizeof value);
}

template <typename T>
RUNNEL_INLINE Vector<T> splat(T value) {
  return Vector<T>{RUNNEL_LANES(value)};
}

/// `first + stride * place`, for the places of vector number `vector` in a step.
template <typename T>
RUNNEL_INLINE Vector<T> ramp(T first, int stride, int vector) {
  return first + Vector<T>{RUNNEL_LANES(T(stride * (vector * kWidth + lane)))};
}

/// Bit i says whether lane i is set.
RUNNEL_INLINE uint lane_bits(Ints mask) {
#if defined(__AVX2__)
  return __builtin_ia32_movmskps256(Floats(mask));
#elif defined(__SSE2__)
  return __builtin_ia32_movmskps(Floats(mask));
#else
  const Ints bits = mask & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

RUNNEL_INLINE bool any(Ints mask) { return lane_bits(mask) != 0; }
RUNNEL_INLINE bool all(Ints mask) { return lane_bits(mask) == kAllLanes; }

template <typename V>
RUNNEL_INLINE V select(Ints mask, V yes, V no) {
  return mask < 0 ? yes : no;
}

RUNNEL_INLINE Doubles select(Ints mask, Doubles yes, Doubles no) {
  using Wide = Vector<long long>;
  const Wide wide = cast<Wide>(mask);
  return Doubles((Wide(yes) & wide) | (Wide(no) & ~wide));
}

// Compilers turn these lists into one instruction where the processor has it.
RUNNEL_INLINE Doubles floor(Doubles a) { return Doubles{RUNNEL_LANES(__builtin_floor(a[lane]))}; }
RUNNEL_INLINE Doubles ceil(Doubles a) { return Doubles{RUNNEL_LANES(__builtin_ceil(a[lane]))}; }
RUNNEL_INLINE Doubles trunc(Doubles a) { return Doubles{RUNNEL_LANES(__builtin_trunc(a[lane]))}; }
RUNNEL_INLINE Doubles sqrt(Doubles a) { return Doubles{RUNNEL_LANES(__builtin_sqrt(a[lane]))}; }

#if defined(__AVX2__) && __has_builtin(__builtin_ia32_roundps256) && __has_builtin(__builtin_ia32_sqrtps256)
RUNNEL_INLINE Floats floor(Floats a) { return __builtin_ia32_roundps256(a, 9); }
RUNNEL_INLINE Floats ceil(Floats a) { return __builtin_ia32_roundps256(a, 10); }
RUNNEL_INLINE Floats trunc(Floats a) { return __builtin_ia32_roundps256(a, 11); }
RUNNEL_INLINE Floats sqrt(Floats a) { return __builtin_ia32_sqrtps256(a); }
#else
RUNNEL_INLINE Floats floor(Floats a) { return Floats{RUNNEL_LANES(__builtin_floorf(a[lane]))}; }
RUNNEL_INLINE Floats ceil(Floats a) { return Floats{RUNNEL_LANES(__builtin_ceilf(a[lane]))}; }
RUNNEL_INLINE Floats trunc(Floats a) { return Floats{RUNNEL_LANES(__builtin_truncf(a[lane]))}; }
RUNNEL_INLINE Floats sqrt(Floats a) { return Floats{RUNNEL_LANES(__builtin_sqrtf(a[lane]))}; }
#endif

/// `a * b + c`, rounded once where the processor can.
RUNNEL_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
#if defined(__AVX2__) && defined(__FMA__) && __has_builtin(__builtin_ia32_vfmaddps256)
  return __builtin_ia32_vfmaddps256(a, b, c);
#elif defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return Floats{RUNNEL_LANES(__builtin_fmaf(a[lane], b[lane], c[lane]))};
#else
  return a * b + c;
#endif
}

/// If `streaming`, past the cache; the address must then be aligned to a vector.
RUNNEL_INLINE void store(char* address, Uints words, bool streaming) {
  if (!streaming) {
    return store(address, words);
  }
#if __has_builtin(__builtin_nontemporal_store)
  __builtin_nontemporal_store(words, reinterpret_cast<Uints*>(address));
#elif defined(__AVX2__)
  __builtin_ia32_movntps256(reinterpret_cast<float*>(address), Floats(words));
#elif defined(__SSE2__)
  __builtin_ia32_movntps(reinterpret_cast<float*>(address), Floats(words));
#else
  store(address, words);
#endif
}

}  // namespace runnel::cpu::simd
