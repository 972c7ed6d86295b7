// A Builder folds constants, so code built from constants is its own result.

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "runtime/ir/recipes/number_formats.hpp"
#include "runtime/ir/recipes/scaling.hpp"
#include "tests/support/random.hpp"

using namespace runnel;
using namespace runnel::ir;

namespace {

std::uint32_t folded(const std::function<Value(Builder&)>& build) {
  ir::Kernel kernel;
  Builder builder(kernel);
  const Value result = build(builder);
  return static_cast<std::uint32_t>(kernel[result].bits);
}

float decoded(Scalar scalar, std::uint32_t raw) {
  return std::bit_cast<float>(folded([&](Builder& b) { return decode(b, scalar, b.word(raw)); }));
}

std::uint32_t encoded(Scalar scalar, float value) {
  return folded([&](Builder& b) { return encode(b, scalar, b.real(value)); });
}

/// By the definition in IEEE 754, with 0x7C00 standing for 2^16.
float half_magnitude(std::uint32_t bits) {
  const int exponent = static_cast<int>(bits >> 10);
  const auto fraction = static_cast<float>(bits & 0x3FF);
  return exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
}

struct NormalizedFormat {
  Scalar scalar;
  std::int32_t least;
  std::int32_t most;
  std::uint32_t mask;
};

constexpr NormalizedFormat kNormalized[] = {{Scalar::kUnorm8, 0, 255, 0xFF},
                                            {Scalar::kSnorm8, -127, 127, 0xFF},
                                            {Scalar::kUnorm16, 0, 65535, 0xFFFF},
                                            {Scalar::kSnorm16, -32767, 32767, 0xFFFF}};

}  // namespace

TEST_CASE("scale equals 64-bit arithmetic") {
  test::Random random(1);
  const auto pick = [&]() -> std::uint32_t {
    const std::uint32_t top = INT32_MAX >> random.between(0, 30);
    return random.chance(0.3) ? top - random.between(0U, std::min(top - 1, 2U)) : random.between(1U, top);
  };
  for (int round = 0; round < 20'000; ++round) {
    const std::uint32_t a = pick();
    const std::uint32_t b = pick();
    // Every third is a multiple of b or just below one, where an estimate is most easily wrong.
    const std::uint32_t n = round % 3 == 0 ? std::max(pick() / b * b, 1U) - random.between(0U, 1U) : pick();
    const std::uint32_t found = folded([&](Builder& builder) {
      const auto [whole, rest, fraction, divisor] = ratio_words(a, b);
      return scale(builder, builder.integer(static_cast<std::int32_t>(n)),
                   {builder.word(whole), builder.word(rest), builder.word(fraction), builder.word(divisor)});
    });
    REQUIRE_MESSAGE(found == static_cast<std::uint32_t>(std::uint64_t{n} * a / b), n, " * ", a, " / ", b);
  }
}

TEST_CASE("every half decodes exactly, and floats round to the nearest with ties to even") {
  constexpr Scalar kHalf = Scalar::kHalf;
  for (std::uint32_t bits = 0; bits < 0x7C00; ++bits) {
    INFO(bits);
    const float value = half_magnitude(bits);
    const float tie = (value + half_magnitude(bits + 1)) / 2;
    REQUIRE(decoded(kHalf, bits) == value);
    REQUIRE(std::bit_cast<std::uint32_t>(decoded(kHalf, bits | 0x8000)) ==
            std::bit_cast<std::uint32_t>(-value));
    REQUIRE(encoded(kHalf, -value) == (bits | 0x8000));
    REQUIRE(encoded(kHalf, std::nextafter(tie, 0.0F)) == bits);
    REQUIRE(encoded(kHalf, tie) == bits + bits % 2);
    REQUIRE(encoded(kHalf, std::nextafter(tie, INFINITY)) == bits + 1);
  }
  for (std::uint32_t bits = 0x7C01; bits < 0x8000; ++bits) {
    REQUIRE(std::isnan(decoded(kHalf, bits)));
  }
  CHECK(decoded(kHalf, 0xFC00) == -INFINITY);
  CHECK(encoded(kHalf, 1e30F) == 0x7C00);
  CHECK(encoded(kHalf, -INFINITY) == 0xFC00);
  CHECK(encoded(kHalf, 1e-40F) == 0);
  CHECK((encoded(kHalf, NAN) & 0x7FFF) > 0x7C00);
}

TEST_CASE("every normalised integer decodes to the nearest float, and floats round to the nearest one") {
  for (const NormalizedFormat& format : kNormalized) {
    const auto raw = [&](std::int32_t count) { return static_cast<std::uint32_t>(count) & format.mask; };
    const auto real = [&](double count) { return static_cast<float>(count / format.most); };
    for (std::int32_t count = format.least; count <= format.most; ++count) {
      INFO(count, " of ", format.most);
      REQUIRE(decoded(format.scalar, raw(count)) == real(count));
      REQUIRE(encoded(format.scalar, real(count - 0.49)) == raw(count));
      REQUIRE(encoded(format.scalar, real(count + 0.49)) == raw(count));
    }
    CHECK(encoded(format.scalar, INFINITY) == raw(format.most));
    CHECK(encoded(format.scalar, -7) == raw(format.least));
    CHECK(encoded(format.scalar, NAN) == 0);
  }
  CHECK(decoded(Scalar::kSnorm8, 0x80) == -1);
  CHECK(decoded(Scalar::kSnorm16, 0x8000) == -1);
}

TEST_CASE("narrow integers keep their low bits and their sign") {
  for (std::int32_t value = -70'000; value <= 70'000; value += 7) {
    const auto stored = [&](Scalar scalar) {
      return static_cast<std::int32_t>(folded([&](Builder& b) {
        return decode(b, scalar, encode(b, scalar, b.convert(value_type(scalar), b.integer(value))));
      }));
    };
    REQUIRE(stored(Scalar::kInt8) == static_cast<std::int8_t>(value));
    REQUIRE(stored(Scalar::kUint8) == static_cast<std::uint8_t>(value));
    REQUIRE(stored(Scalar::kInt16) == static_cast<std::int16_t>(value));
    REQUIRE(stored(Scalar::kUint16) == static_cast<std::uint16_t>(value));
  }
}
