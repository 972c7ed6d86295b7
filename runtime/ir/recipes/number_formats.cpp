#include "runtime/ir/recipes/number_formats.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace runnel::ir {
namespace {

using enum Op;

static_assert(std::endian::native == std::endian::little, "texels are read as little-endian words");

bool is_signed(Scalar scalar) {
  return scalar == Scalar::kInt8 || scalar == Scalar::kInt16 || scalar == Scalar::kSnorm8 ||
         scalar == Scalar::kSnorm16;
}

int bit_count(Scalar scalar) { return static_cast<int>(size_of(scalar)) * 8; }
int magnitude_bits(Scalar scalar) { return bit_count(scalar) - (is_signed(scalar) ? 1 : 0); }
std::int32_t ones(int bits) { return (1 << bits) - 1; }

/// An operation whose second operand is an integer constant.
Value with(Builder& b, Op op, Value value, std::uint32_t bits) {
  return b.op(op, value, b.constant(b.type_of(value), bits));
}

Value times_power_of_two(Builder& b, Value whole, int exponent) {
  const Value real = b.convert(Type::kFloat, whole);
  return b.mul(real, b.real(std::ldexp(1.0F, exponent)));
}

Value sign_extend(Builder& b, Scalar scalar, Value raw) {
  const int spare = 32 - bit_count(scalar);
  return with(b, kShr, with(b, kShl, b.bitcast(Type::kInt, raw), spare), spare);
}

/// n / (2^k - 1) is the digits of n repeated for ever. A driver's division may be inexact, so as many
/// repeats as a float holds are added to those that follow, which gives the nearest float.
Value decode_normalized(Builder& b, Scalar scalar, Value raw) {
  const int bits = magnitude_bits(scalar);
  const Value count = is_signed(scalar) ? with(b, kMax, sign_extend(b, scalar, raw), -ones(bits)) : raw;
  const auto repeated = [&](int skipped, int repeats) {
    std::uint32_t repeater = 0;
    for (int i = 0; i < repeats; ++i) {
      repeater |= 1U << (i * bits);
    }
    return times_power_of_two(b, with(b, kMul, count, repeater), -bits * (skipped + repeats));
  };
  const Value head = repeated(0, 24 / bits);
  return b.add(head, repeated(24 / bits, 32 / bits));
}

Value encode_normalized(Builder& b, Scalar scalar, Value value) {
  const std::int32_t most = ones(magnitude_bits(scalar));
  const Value halves = b.convert(Type::kInt, b.mul(value, b.real(2.0F * static_cast<float>(most))));
  const Value clamped = with(b, kMax, with(b, kMin, halves, 2 * most), is_signed(scalar) ? -2 * most : 0);
  const Value away_from_zero = b.add(clamped, b.convert(Type::kInt, b.op(kNot, with(b, kLt, clamped, 0))));
  return with(b, kShr, away_from_zero, 1);
}

constexpr std::uint32_t kHalfToFloatBias = (127 - 15) << 23;
constexpr std::uint32_t kHalfInfinity = 0x7C00;

Value decode_half(Builder& b, Value raw) {
  const Value magnitude = with(b, kAnd, raw, 0x7FFF);
  const Value normal = with(b, kAdd, with(b, kShl, magnitude, 13), kHalfToFloatBias);
  const Value special = with(b, kAdd, normal, kHalfToFloatBias);
  const Value tiny = b.bitcast(Type::kUint, times_power_of_two(b, b.bitcast(Type::kInt, magnitude), -24));
  const Value large = b.select(with(b, kLt, magnitude, kHalfInfinity), normal, special);
  const Value bits = b.select(with(b, kLt, magnitude, 0x0400), tiny, large);
  return b.bitcast(Type::kFloat, b.either(bits, with(b, kShl, with(b, kAnd, raw, 0x8000), 16)));
}

/// value >> count, rounded to nearest, ties to even.
Value shift_rounded(Builder& b, Value value, Value count) {
  const Value odd = with(b, kAnd, b.op(kShr, value, count), 1);
  const Value just_under_half = with(b, kSub, with(b, kShr, b.op(kShl, b.word(1), count), 1), 1);
  return b.op(kShr, b.add(b.add(value, odd), just_under_half), count);
}

Value encode_half(Builder& b, Value value) {
  constexpr std::uint32_t kSmallestNormal = 0x38800000;
  constexpr std::uint32_t kFloatInfinity = 0x7F800000;
  const Value bits = b.bitcast(Type::kUint, value);
  const Value magnitude = with(b, kAnd, bits, 0x7FFFFFFF);
  const Value rebiased = with(b, kSub, magnitude, kHalfToFloatBias);
  const Value normal = with(b, kMin, shift_rounded(b, rebiased, b.word(13)), kHalfInfinity);
  const Value exponent = with(b, kShr, magnitude, 23);
  const Value tiny_shift = with(b, kMin, b.sub(b.word(126), exponent), 31);
  const Value tiny = shift_rounded(b, with(b, kOr, with(b, kAnd, bits, 0x7FFFFF), 0x800000), tiny_shift);
  const Value number = b.select(with(b, kLt, magnitude, kSmallestNormal), tiny, normal);
  const Value quiet_nan = b.word(0x7E00);
  const Value result = b.select(with(b, kLe, magnitude, kFloatInfinity), number, quiet_nan);
  return b.either(result, with(b, kAnd, with(b, kShr, bits, 16), 0x8000));
}

}  // namespace

Scalar raw_scalar(Scalar scalar) {
  const std::uint32_t size = size_of(scalar);
  if (size >= 4) {
    return scalar;
  }
  return size == 1 ? Scalar::kUint8 : Scalar::kUint16;
}

ElementType raw_type(ElementType type) {
  for (Component& component : type.components) {
    component.scalar = raw_scalar(component.scalar);
  }
  return type;
}

Value decode(Builder& builder, Scalar scalar, Value raw) {
  if (scalar == raw_scalar(scalar)) {
    return raw;
  }
  if (scalar == Scalar::kHalf) {
    return decode_half(builder, raw);
  }
  switch (value_type(scalar)) {
    case Type::kFloat:
      return decode_normalized(builder, scalar, raw);
    case Type::kBool:
      return builder.convert(Type::kBool, raw);
    default:
      return sign_extend(builder, scalar, raw);
  }
}

Value encode(Builder& builder, Scalar scalar, Value value) {
  if (size_of(scalar) >= 4) {
    return value;
  }
  if (scalar == Scalar::kHalf) {
    return encode_half(builder, value);
  }
  const Value whole = value_type(scalar) == Type::kFloat ? encode_normalized(builder, scalar, value) : value;
  return with(builder, kAnd, builder.convert(Type::kUint, whole), ones(bit_count(scalar)));
}

std::uint64_t load_raw(const Component& component, const void* element) {
  std::uint64_t raw = 0;
  std::memcpy(&raw, static_cast<const std::byte*>(element) + component.offset, size_of(component.scalar));
  return raw;
}

void store_raw(const Component& component, std::uint64_t raw, void* element) {
  std::memcpy(static_cast<std::byte*>(element) + component.offset, &raw, size_of(component.scalar));
}

}  // namespace runnel::ir
