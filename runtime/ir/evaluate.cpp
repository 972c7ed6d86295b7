#include "runtime/ir/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace runnel::ir {
namespace {

/// Floats are computed as doubles and rounded once, which is exact for + - * / and sqrt.
double evaluate_real(Op op, double a, double b) {
  switch (op) {
    // clang-format off
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return a / b;
    case Op::kRem: return std::fmod(a, b);
    case Op::kNeg: return -a;
    case Op::kAbs: return std::fabs(a);
    case Op::kMin: return std::fmin(a, b);
    case Op::kMax: return std::fmax(a, b);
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
    case Op::kAtan2: return std::atan2(a, b);
    default: return std::pow(a, b);
      // clang-format on
  }
}

/// The operands are sign- or zero-extended; the caller keeps the low 32 bits of the result.
std::int64_t evaluate_integer(Op op, std::int64_t a, std::int64_t b) {
  const std::uint64_t product = static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
  switch (op) {
    // clang-format off
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return static_cast<std::int64_t>(product);
    case Op::kMulHigh: return static_cast<std::int64_t>(product >> 32);
    case Op::kDiv: return b == 0 ? 0 : a / b;
    case Op::kRem: return b == 0 ? a : a % b;
    case Op::kNeg: return -a;
    case Op::kAbs: return std::abs(a);
    case Op::kMin: return std::min(a, b);
    case Op::kMax: return std::max(a, b);
    case Op::kAnd: return a & b;
    case Op::kOr: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kNot: return ~a;
    case Op::kPopCount: return std::popcount(static_cast<std::uint32_t>(a));
    case Op::kShl: return a << (b & 31);
    default: return a >> (b & 31);
      // clang-format on
  }
}

}  // namespace

double to_number(Type type, std::uint64_t bits) {
  const auto word = static_cast<std::uint32_t>(bits);
  switch (type) {
    case Type::kFloat:
      return std::bit_cast<float>(word);
    case Type::kDouble:
      return std::bit_cast<double>(bits);
    case Type::kInt:
      return static_cast<std::int32_t>(word);
    default:
      return word;
  }
}

std::uint64_t from_number(Type type, double number) {
  const auto saturated = [&](double low, double high) {
    return static_cast<std::uint32_t>(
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
    default:
      return number != 0 ? 1 : 0;
  }
}

std::uint64_t evaluate(Op op, Type result, Type operand, std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  const double x = to_number(operand, a);
  const double y = to_number(operand, b);
  switch (op) {
    case Op::kEq:
      return x == y ? 1 : 0;
    case Op::kNe:
      return x != y ? 1 : 0;
    case Op::kLt:
      return x < y ? 1 : 0;
    case Op::kLe:
      return x <= y ? 1 : 0;
    case Op::kSelect:
      return a != 0 ? b : c;
    case Op::kBitcast:
      return a;
    case Op::kConvert:
      return is_integer(operand) && is_integer(result) ? a : from_number(result, x);
    case Op::kIndex:
      return from_number(result, std::floor(static_cast<float>(x) + 0.25F));
    default:
      break;
  }
  if (is_real(operand)) {
    return from_number(result, evaluate_real(op, x, y));
  }
  const std::int64_t whole = evaluate_integer(op, static_cast<std::int64_t>(x), static_cast<std::int64_t>(y));
  return static_cast<std::uint64_t>(whole) & (result == Type::kBool ? 1 : UINT32_MAX);
}

}  // namespace runnel::ir
