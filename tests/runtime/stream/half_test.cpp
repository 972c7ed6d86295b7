#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <runnel/types.hpp>

using runnel::Half;

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// By the definition of the format. The bits of infinity give 65536, the next value in line.
float value_of(int bits) {
  const int exponent = bits >> 10;
  const int fraction = bits & 0x3ff;
  return std::ldexp(static_cast<float>(exponent == 0 ? fraction * 2 : fraction + 1024), exponent - 25);
}

}  // namespace

TEST_CASE("every finite half converts exactly, and floats round to nearest with ties to even") {
  int wrong = 0;
  for (std::uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const float value = value_of(bits);
    const float tie = (value + value_of(bits + 1)) / 2;
    const bool right = Half::from_bits(bits).to_float() == value && Half::from_float(value).bits == bits &&
                       Half::from_float(-value).bits == (bits | 0x8000) &&
                       Half::from_float(-value).to_float() == -value &&
                       Half::from_float(std::nextafter(tie, 0.0F)).bits == bits &&
                       Half::from_float(tie).bits == bits + bits % 2 &&
                       Half::from_float(std::nextafter(tie, kInfinity)).bits == bits + 1;
    wrong += right ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("half keeps infinities and NaNs, and saturates to infinity and zero") {
  CHECK(Half::from_float(1e30F).to_float() == kInfinity);
  CHECK(Half::from_float(-kInfinity).to_float() == -kInfinity);
  CHECK(Half::from_float(1e-40F).bits == 0);
  CHECK(std::isnan(Half::from_float(std::numeric_limits<float>::signaling_NaN()).to_float()));
}
