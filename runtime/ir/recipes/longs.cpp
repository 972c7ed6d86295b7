#include "runtime/ir/recipes/longs.hpp"

#include <runnel/error.hpp>
#include <string>

#include "runtime/ir/recipes/reals.hpp"

namespace runnel::ir {
namespace {

Number carry_of(Number condition) { return condition.to(Type::kUint); }
Number is_negative(Words a) { return a.high.bits_as(Type::kInt) < 0; }
Number is_zero(Words a) { return (a.low | a.high) == 0; }
Words widened(Number word) { return {word, word.like(0)}; }

Words select(Number condition, Words yes, Words no) {
  return {select(condition, yes.low, no.low), select(condition, yes.high, no.high)};
}

Words operator+(Words a, Words b) {
  const Number low = a.low + b.low;
  return {low, a.high + b.high + carry_of(low < a.low)};
}

Words operator-(Words a, Words b) { return {a.low - b.low, a.high - b.high - carry_of(a.low < b.low)}; }
Words operator-(Words a) { return widened(a.low.like(0)) - a; }
Words whole_product(Number a, Number b) { return {a * b, a.apply(Op::kMulHigh, b.value)}; }

Words operator*(Words a, Words b) {
  const Words lows = whole_product(a.low, b.low);
  return {lows.low, lows.high + a.low * b.high + a.high * b.low};
}

Words upper_half_of_product(Words a, Words b) {
  const Words first = whole_product(a.high, b.low) + widened(whole_product(a.low, b.low).high);
  const Words second = whole_product(a.low, b.high) + widened(first.low);
  return whole_product(a.high, b.high) + widened(first.high) + widened(second.high);
}

Words magnitude(Type type, Words a) { return type == Type::kLong ? select(is_negative(a), -a, a) : a; }

Words shifted_left(Words a, Number count) {
  const Words near{a.low << count, (a.high << count) | (a.low >> 1 >> ~count)};
  return select((count & 32) != 0, {count.like(0), near.low}, near);
}

Words shifted_right(Type type, Words a, Number count) {
  const auto with_sign = [&](Number by) {
    return (a.high.bits_as(Type::kInt) >> by.bits_as(Type::kInt)).bits_as(Type::kUint);
  };
  const bool is_signed = type == Type::kLong;
  const Words near{(a.low >> count) | (a.high << 1 << ~count),
                   is_signed ? with_sign(count) : a.high >> count};
  return select((count & 32) != 0, {near.high, is_signed ? with_sign(count.like(31)) : count.like(0)}, near);
}

Number roughly(Words a) { return a.high.to(Type::kFloat) * 0x1p32 + a.low.to(Type::kFloat); }

/// Of a whole, positive number below 2^64.
Words words_of(Number whole) {
  const Number high = (whole * 0x1p-32).apply(Op::kTrunc);
  return {(whole - high * 0x1p32).to(Type::kUint), high.to(Type::kUint)};
}

/// Floats estimate some 19 bits of the quotient at a time, and never too much.
Words unsigned_quotient(Words a, Words b) {
  const Number inverse = (1 - 0x1p-20) / roughly(b);
  Words quotient = widened(a.low.like(0));
  for (int step = 0; step < 4; ++step) {
    const Words more = words_of((roughly(a) * inverse).apply(Op::kTrunc));
    quotient = quotient + more;
    a = a - more * b;
  }
  return select(is_zero(b), b, quotient + widened(carry_of(long_comparison(Op::kLe, Type::kUlong, b, a))));
}

Words quotient(Type type, Words a, Words b) {
  const Words size = unsigned_quotient(magnitude(type, a), magnitude(type, b));
  return type == Type::kLong ? select(is_negative(a) ^ is_negative(b), -size, size) : size;
}

/// The highest 32 bits, with a last one that stands for the rest, round as the whole does.
Number rounded_to_float(Words a) {
  const Number zeros = a.high.apply(Op::kClz);
  const Words top = shifted_left(a, zeros);
  return scaled((top.high | carry_of(top.low != 0)).to(Type::kFloat), (32 - zeros).bits_as(Type::kInt));
}

}  // namespace

Words long_result(Op op, Type type, Words a, Words b) {
  const auto each = [&](Words other) {
    return Words{a.low.apply(op, other.low.value), a.high.apply(op, other.high.value)};
  };
  switch (static_cast<ArithmeticOp>(op)) {
    using enum ArithmeticOp;
    // clang-format off
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return quotient(type, a, b);
    case kRem: return a - quotient(type, a, b) * b;
    case kMulHigh: return upper_half_of_product(a, b);
    case kNeg: return -a;
    case kAbs: return magnitude(type, a);
    case kMin: return select(long_comparison(Op::kLt, type, b, a), b, a);
    case kMax: return select(long_comparison(Op::kLt, type, a, b), b, a);
    case kAnd: case kOr: case kXor: return each(b);
    case kNot: return {~a.low, ~a.high};
    case kShl: return shifted_left(a, b.low);
    case kShr: return shifted_right(type, a, b.low);
    case kPopCount: return widened(a.low.apply(op) + a.high.apply(op));
    case kClz: return widened(select(a.high == 0, a.low.apply(op) + 32, a.high.apply(op)));
    case kReverse: return {a.high.apply(op), a.low.apply(op)};
    case kConvert: case kBitcast: case kOpaque: return a;
    case kMulAdd: case kFma: case kEq: case kNe: case kLt: case kLe: case kSelect: case kJoin: case kLowWord:
    case kHighWord: case kIndex: case kFloor: case kCeil: case kTrunc: case kSqrt: case kRsqrt: case kIsNan:
    case kIsInf: break;
      // clang-format on
  }
  throw Error(std::string(name_of(op)) + " does not give a long from longs");
}

Number long_comparison(Op op, Type type, Words a, Words b) {
  if (op == Op::kEq || op == Op::kNe) {
    return ((a.low ^ b.low) | (a.high ^ b.high)).apply(op, a.low.like(0).value);
  }
  const Type word = type == Type::kLong ? Type::kInt : Type::kUint;
  return select(a.high == b.high, a.low.apply(op, b.low.value), a.high.bits_as(word) < b.high.bits_as(word));
}

Words to_long(Type type, Number x) {
  if (!is_real(x.type())) {
    const Number low = x.to(Type::kUint);
    return {low, x.type() == Type::kInt ? (x >> 31).bits_as(Type::kUint) : low.like(0)};
  }
  const Words size = words_of(abs(x).apply(Op::kTrunc));
  const Number ones = size.low.like(UINT32_MAX);
  if (type == Type::kUlong) {
    return select(0x1p64 <= x, {ones, ones}, select(x < 0, widened(ones.like(0)), size));
  }
  const Words extreme =
      select(x < 0, {ones.like(0), ones.like(0x80000000)}, Words{ones, ones.like(INT32_MAX)});
  return select(0x1p63 <= abs(x), extreme, select(x < 0, -size, size));
}

Number from_long(Type type, Words x, Type to) {
  if (to == Type::kDouble) {
    return x.high.bits_as(type == Type::kLong ? Type::kInt : Type::kUint).to(to) * 0x1p32 + x.low.to(to);
  }
  if (to == Type::kFloat) {
    const Number size = rounded_to_float(magnitude(type, x));
    return type == Type::kLong ? flip_sign(size, x.high.bits_as(Type::kInt)) : size;
  }
  return to == Type::kBool ? ~is_zero(x) : x.low.bits_as(to);
}

}  // namespace runnel::ir
