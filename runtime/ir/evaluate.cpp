#include "runtime/ir/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace runnel::ir {
namespace {

/// An integer or a bool, sign- or zero-extended.
std::int64_t to_integer(Type type, std::uint64_t bits) {
  return type == Type::kInt ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

std::uint64_t from_integer(Type type, std::uint64_t value) {
  return value & (type == Type::kBool ? 1 : UINT32_MAX);
}

std::uint32_t reversed(std::uint64_t word) {
  std::uint32_t result = 0;
  for (int bit = 0; bit < 32; ++bit) {
    result = result << 1 | (word >> bit & 1);
  }
  return result;
}

double function_value(FunctionOp op, double x, double y) {
  switch (op) {
    using enum FunctionOp;
    // clang-format off
    case kExp: return std::exp(x);
    case kExp2: return std::exp2(x);
    case kLog: return std::log(x);
    case kLog2: return std::log2(x);
    case kSin: return std::sin(x);
    case kCos: return std::cos(x);
    case kTan: return std::tan(x);
    case kAsin: return std::asin(x);
    case kAcos: return std::acos(x);
    case kAtan: return std::atan(x);
    case kSinh: return std::sinh(x);
    case kCosh: return std::cosh(x);
    case kTanh: return std::tanh(x);
    case kAtan2: return std::atan2(x, y);
    case kPow: return std::pow(x, y);
    case kLog10: return std::log10(x);
    case kLog1p: return std::log1p(x);
    case kExpm1: return std::expm1(x);
    case kCbrt: return std::cbrt(x);
    case kErf: return std::erf(x);
    case kErfc: return std::erfc(x);
      // clang-format on
  }
  return 0;
}

}  // namespace

double to_number(Type type, std::uint64_t bits) {
  if (!is_real(type)) {
    return static_cast<double>(to_integer(type, bits & UINT32_MAX));
  }
  return type == Type::kFloat ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                              : std::bit_cast<double>(bits);
}

std::uint64_t from_number(Type type, double number) {
  const auto saturated = [&](double low, double high) {
    return from_integer(type,
                        static_cast<std::int64_t>(std::isnan(number) ? 0 : std::clamp(number, low, high)));
  };
  switch (type) {
    case Type::kFloat:
      return std::bit_cast<std::uint32_t>(static_cast<float>(number));
    case Type::kDouble:
      return std::bit_cast<std::uint64_t>(number);
    case Type::kInt:
      return saturated(INT32_MIN, INT32_MAX);
    case Type::kUint:
      return saturated(0, UINT32_MAX);
    case Type::kLong:
      return number >= 0x1p63 ? INT64_MAX : static_cast<std::int64_t>(std::max(number, -0x1p63));
    case Type::kUlong:
      return number >= 0x1p64 ? UINT64_MAX : static_cast<std::uint64_t>(std::max(number, 0.0));
    case Type::kBool:
    case Type::kVoid:
      break;
  }
  return number != 0 ? 1 : 0;
}

// Floats are computed as doubles and rounded once, which is exact for + - * / and sqrt. Integers never pass
// through a floating-point number, unless they are converted to one.
std::uint64_t evaluate(Op op, Type result, Type operand, std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  const bool real = is_real(operand);
  const double x = real ? to_number(operand, a) : 0;
  const double y = real ? to_number(operand, b) : 0;
  const std::int64_t i = real ? 0 : to_integer(operand, a);
  const std::int64_t j = real ? 0 : to_integer(operand, b);
  const auto rounded = [&](double value) { return from_number(result, value); };
  const auto wrapped = [&](std::uint64_t value) { return from_integer(result, value); };
  const auto either = [&](double if_real, std::uint64_t if_integer) {
    return real ? rounded(if_real) : wrapped(if_integer);
  };
  if (has(op, kFunction)) {
    return rounded(function_value(static_cast<FunctionOp>(op), x, y));
  }
  const auto fused = [&] {
    const double z = to_number(operand, c);
    return operand == Type::kFloat
               ? std::fmaf(static_cast<float>(x), static_cast<float>(y), static_cast<float>(z))
               : std::fma(x, y, z);
  };
  switch (static_cast<ArithmeticOp>(op)) {
    using enum ArithmeticOp;
    // clang-format off
    case kAdd: return either(x + y, a + b);
    case kSub: return either(x - y, a - b);
    case kMul: return either(x * y, a * b);
    case kDiv: return either(x / y, j == 0 ? 0 : i / j);
    case kRem: return either(std::fmod(x, y), j == 0 ? i : i % j);
    case kMulHigh: return a * b >> 32;
    case kMulAdd: case kFma: return rounded(fused());
    case kNeg: return either(-x, -a);
    case kAbs: return either(std::fabs(x), std::abs(i));
    case kMin: return either(std::fmin(x, y), std::min(i, j));
    case kMax: return either(std::fmax(x, y), std::max(i, j));
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kNot: return wrapped(~a);
    case kShl: return wrapped(a << (b & 31));
    case kShr: return wrapped(i >> (b & 31));
    case kPopCount: return std::popcount(a);
    case kClz: return std::countl_zero(static_cast<std::uint32_t>(a));
    case kReverse: return reversed(a);
    case kEq: return real ? x == y : i == j;
    case kNe: return real ? x != y : i != j;
    case kLt: return real ? x < y : i < j;
    case kLe: return real ? x <= y : i <= j;
    case kSelect: return a != 0 ? b : c;
    case kConvert: return !real && is_integer(result) ? a : rounded(to_number(operand, a));
    case kBitcast: case kOpaque: return a;
    case kJoin: return a | b << 32;
    case kLowWord: return a & UINT32_MAX;
    case kHighWord: return a >> 32;
    case kIndex: return rounded(std::floor(static_cast<float>(x) + 0.25F));
    case kFloor: return rounded(std::floor(x));
    case kCeil: return rounded(std::ceil(x));
    case kTrunc: return rounded(std::trunc(x));
    case kSqrt: return rounded(std::sqrt(x));
    case kRsqrt: return rounded(1 / std::sqrt(x));
    case kIsNan: return std::isnan(x);
    case kIsInf: return std::isinf(x);
      // clang-format on
  }
  return 0;
}

}  // namespace runnel::ir
