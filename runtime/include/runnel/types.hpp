#pragma once

#include <concepts>
#include <cstdint>
#include <runnel/export.hpp>

namespace runnel {

/// The host's form of a kernel vector: N values with no padding.
template <typename T, int N>
struct Vector;

template <typename T>
struct Vector<T, 2> {
  T x{}, y{};
  friend bool operator==(const Vector&, const Vector&) = default;
};

template <typename T>
struct Vector<T, 3> {
  T x{}, y{}, z{};
  friend bool operator==(const Vector&, const Vector&) = default;
};

template <typename T>
struct Vector<T, 4> {
  T x{}, y{}, z{}, w{};
  friend bool operator==(const Vector&, const Vector&) = default;
};

/// A 16-bit IEEE float, for storage. Kernels see a float; stores round to nearest, ties to even.
struct RUNNEL_EXPORT Half {
  std::uint16_t bits = 0;

  /// No constructor takes a number, which could be meant as the value or as the bits.
  Half() = default;
  [[nodiscard]] static constexpr Half from_bits(std::uint16_t bits) {
    Half number;
    number.bits = bits;
    return number;
  }
  [[nodiscard]] static Half from_float(float value);
  [[nodiscard]] float to_float() const;
  friend bool operator==(const Half&, const Half&) = default;
};

/// An integer that stands for `bits / max`: [0, 1] if unsigned, [-1, 1] if signed.
/// Kernels see a float; stores clamp, then round to nearest. NaN is stored as 0.
template <typename Bits>
struct Normalised {
  Bits bits = 0;

  Normalised() = default;
  constexpr explicit Normalised(Bits level) : bits(level) {}
  /// A fraction would be cut to level 0.
  explicit Normalised(std::floating_point auto) = delete;
  friend bool operator==(const Normalised&, const Normalised&) = default;
};

using half = Half;
using unorm8 = Normalised<std::uint8_t>;
using snorm8 = Normalised<std::int8_t>;
using unorm16 = Normalised<std::uint16_t>;
using snorm16 = Normalised<std::int16_t>;

#define RUNNEL_VECTORS(name, type) \
  using name##2 = Vector<type, 2>; \
  using name##3 = Vector<type, 3>; \
  using name##4 = Vector<type, 4>
RUNNEL_VECTORS(float, float);
RUNNEL_VECTORS(double, double);
RUNNEL_VECTORS(half, half);
RUNNEL_VECTORS(int, std::int32_t);
RUNNEL_VECTORS(uint, std::uint32_t);
RUNNEL_VECTORS(long, std::int64_t);
RUNNEL_VECTORS(ulong, std::uint64_t);
RUNNEL_VECTORS(short, std::int16_t);
RUNNEL_VECTORS(ushort, std::uint16_t);
RUNNEL_VECTORS(char, std::int8_t);
RUNNEL_VECTORS(uchar, std::uint8_t);
RUNNEL_VECTORS(unorm8x, unorm8);
RUNNEL_VECTORS(snorm8x, snorm8);
RUNNEL_VECTORS(unorm16x, unorm16);
RUNNEL_VECTORS(snorm16x, snorm16);
#undef RUNNEL_VECTORS

}  // namespace runnel
