#include "tests/support/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <stdexcept>
#include <string>

namespace runnel::test {
namespace {

using ir::Op;
using ir::Type;

Bits wrap(std::int64_t value) { return static_cast<std::uint32_t>(value); }

std::int64_t whole(Type type, Bits bits) {
  return type == Type::kInt ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

/// Every value of every type is exact as a double.
double number(Type type, Bits bits) {
  switch (type) {
    case Type::kFloat:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case Type::kDouble:
      return std::bit_cast<double>(bits);
    default:
      return static_cast<double>(whole(type, bits));
  }
}

Bits rounded(Type type, double value) {
  switch (type) {
    case Type::kFloat:
      return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    case Type::kDouble:
      return std::bit_cast<Bits>(value);
    case Type::kBool:
      return value != 0 ? 1 : 0;
    default:
      const double low = type == Type::kInt ? INT32_MIN : 0;
      return std::isnan(value) ? 0
                               : wrap(static_cast<std::int64_t>(std::clamp(value, low, low + UINT32_MAX)));
  }
}

std::string reversed_text(const std::string& text) { return {text.rbegin(), text.rend()}; }

Bits integer_result(Op op, std::int64_t a, std::int64_t b) {
  switch (op) {
      // clang-format off
    case Op::kAdd: return wrap(a + b);
    case Op::kSub: return wrap(a - b);
    case Op::kMul: return wrap(a) * wrap(b) & UINT32_MAX;
    case Op::kDiv: return b == 0 ? 0 : wrap(a / b);
    case Op::kRem: return wrap(b == 0 ? a : a % b);
    case Op::kMulHigh: return wrap(a) * wrap(b) >> 32;
    case Op::kNeg: return wrap(-a);
    case Op::kAbs: return wrap(std::abs(a));
    case Op::kMin: return wrap(std::min(a, b));
    case Op::kMax: return wrap(std::max(a, b));
    case Op::kAnd: return wrap(a & b);
    case Op::kOr: return wrap(a | b);
    case Op::kXor: return wrap(a ^ b);
    case Op::kNot: return wrap(~a);
    case Op::kPopCount: return std::bitset<32>(wrap(a)).count();
    case Op::kClz: return 32 - std::bit_width(wrap(a));
    case Op::kReverse: return std::bitset<32>(reversed_text(std::bitset<32>(wrap(a)).to_string())).to_ulong();
    case Op::kShl: return wrap(a << (b & 31));
    case Op::kShr: return wrap(a >> (b & 31));
    default: throw std::logic_error("not an integer operation");
      // clang-format on
  }
}

// Rounding these to float afterwards gives what float arithmetic gives, for + - * / and sqrt.
double real_result(Op op, double a, double b) {
  switch (op) {
      // clang-format off
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return a / b;
    case Op::kRem: return std::fmod(a, b);
    case Op::kNeg: return -a;
    case Op::kAbs: return std::fabs(a);
    case Op::kMin: return std::isnan(a) || b < a ? b : a;
    case Op::kMax: return std::isnan(a) || b > a ? b : a;
    case Op::kFloor: return std::floor(a);
    case Op::kCeil: return std::ceil(a);
    case Op::kTrunc: return std::trunc(a);
    case Op::kSqrt: return std::sqrt(a);
    case Op::kRsqrt: return 1 / std::sqrt(a);
    case Op::kIsNan: return std::isnan(a) ? 1 : 0;
    case Op::kIsInf: return std::isinf(a) ? 1 : 0;
    case Op::kExp: return std::exp(a);
    case Op::kExp2: return std::exp2(a);
    case Op::kLog: return std::log(a);
    case Op::kLog2: return std::log2(a);
    case Op::kSin: return std::sin(a);
    case Op::kCos: return std::cos(a);
    case Op::kTan: return std::tan(a);
    case Op::kAsin: return std::asin(a);
    case Op::kAcos: return std::acos(a);
    case Op::kAtan: return std::atan(a);
    case Op::kSinh: return std::sinh(a);
    case Op::kCosh: return std::cosh(a);
    case Op::kTanh: return std::tanh(a);
    case Op::kLog10: return std::log10(a);
    case Op::kLog1p: return std::log1p(a);
    case Op::kExpm1: return std::expm1(a);
    case Op::kCbrt: return std::cbrt(a);
    case Op::kErf: return std::erf(a);
    case Op::kErfc: return std::erfc(a);
    case Op::kAtan2: return std::atan2(a, b);
    case Op::kPow: return std::pow(a, b);
    default: throw std::logic_error("not a floating-point operation");
      // clang-format on
  }
}

Bits fused(Type type, Bits a, Bits b, Bits c) {
  const auto single = [](Bits bits) { return static_cast<float>(number(Type::kFloat, bits)); };
  return rounded(type, type == Type::kFloat ? std::fma(single(a), single(b), single(c))
                                            : std::fma(number(type, a), number(type, b), number(type, c)));
}

}  // namespace

Bits compute(Op op, Type result, Type from, Bits a, Bits b, Bits c) {
  switch (op) {
      // clang-format off
    case Op::kSelect: return a != 0 ? b : c;
    case Op::kBitcast: case Op::kOpaque: return a;
    case Op::kJoin: return b << 32 | a;
    case Op::kLowWord: return wrap(static_cast<std::int64_t>(a));
    case Op::kHighWord: return a >> 32;
    case Op::kMulAdd: case Op::kFma: return fused(result, a, b, c);
    case Op::kEq: return number(from, a) == number(from, b) ? 1 : 0;
    case Op::kNe: return number(from, a) != number(from, b) ? 1 : 0;
    case Op::kLt: return number(from, a) < number(from, b) ? 1 : 0;
    case Op::kLe: return number(from, a) <= number(from, b) ? 1 : 0;
    case Op::kIndex: return rounded(result, std::floor(static_cast<float>(number(from, a)) + 0.25F));
    case Op::kConvert: return ir::is_integer(from) && ir::is_integer(result) ? a : rounded(result, number(from, a));
    default: break;
      // clang-format on
  }
  if (ir::is_real(from)) {
    return rounded(result, real_result(op, number(from, a), number(from, b)));
  }
  const Bits bits = integer_result(op, whole(from, a), whole(from, b));
  return result == Type::kBool ? bits & 1 : bits;
}

Bits apply_atomic(ir::Atomic atomic, Type type, Bits old, Bits a, Bits b) {
  switch (atomic) {
      // clang-format off
    case ir::Atomic::kAdd: return compute(Op::kAdd, type, type, old, a);
    case ir::Atomic::kMin: return compute(Op::kMin, type, type, old, a);
    case ir::Atomic::kMax: return compute(Op::kMax, type, type, old, a);
    case ir::Atomic::kAnd: return old & a;
    case ir::Atomic::kOr: return old | a;
    case ir::Atomic::kXor: return old ^ a;
    case ir::Atomic::kExchange: return a;
    case ir::Atomic::kCompareSwap: return old == b ? a : old;
    case ir::Atomic::kLoad: return old;
      // clang-format on
  }
  throw std::logic_error("not an atomic operation");
}

}  // namespace runnel::test
