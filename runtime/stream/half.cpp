#include <bit>
#include <cstdint>
#include <runnel/types.hpp>

namespace runnel {
namespace {

constexpr std::uint32_t kFloatInfinity = 0x7f800000;
constexpr std::uint32_t kHalfInfinity = 0x7c00;
constexpr std::uint32_t kHalfQuietBit = 0x0200;
constexpr std::uint32_t kDroppedBits = 13;           // Of a float's fraction.
constexpr std::uint32_t kBiasDifference = 127 - 15;  // Between the two exponents.

/// `value / 2^shift`, rounded to nearest with ties to even.
std::uint32_t shift_and_round(std::uint32_t value, std::uint32_t shift) {
  const std::uint32_t odd = (value >> shift) & 1U;
  return (value + (1U << (shift - 1)) - 1 + odd) >> shift;
}

std::uint32_t half_magnitude(std::uint32_t magnitude) {
  const std::uint32_t exponent = magnitude >> 23;
  if (magnitude > kFloatInfinity) {
    return kHalfInfinity | kHalfQuietBit | ((magnitude >> kDroppedBits) & 0x3ffU);
  }
  if (exponent >= kBiasDifference + 31) {
    return kHalfInfinity;
  }
  if (exponent > kBiasDifference) {  // A carry out of the fraction raises the exponent, up to infinity.
    return shift_and_round(magnitude - (kBiasDifference << 23), kDroppedBits);
  }
  const std::uint32_t shift = kDroppedBits + 1 + kBiasDifference - exponent;
  return shift > 24 ? 0 : shift_and_round((magnitude & 0x7fffffU) | 0x800000U, shift);
}

}  // namespace

Half Half::from_float(float value) {
  const auto word = std::bit_cast<std::uint32_t>(value);
  return from_bits(static_cast<std::uint16_t>(((word >> 16) & 0x8000U) | half_magnitude(word & 0x7fffffffU)));
}

float Half::to_float() const {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t magnitude = bits & 0x7fffU;
  std::uint32_t word = (magnitude << kDroppedBits) + (kBiasDifference << 23);
  if (magnitude >= kHalfInfinity) {
    word |= kFloatInfinity;
  } else if (magnitude < 0x400) {
    word = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return std::bit_cast<float>(sign | word);
}

}  // namespace runnel
