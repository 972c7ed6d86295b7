#include "runtime/ir/analysis/range.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "runtime/ir/evaluate.hpp"

namespace runnel::ir {
namespace {

constexpr double kWordValues = 0x1p32;
/// A double holds every integer up to here.
constexpr double kLargestExact = 0x1p53;
constexpr Range kAnyNumber{-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};

std::uint32_t word_of(double whole) { return static_cast<std::uint32_t>(static_cast<std::int64_t>(whole)); }

/// For a function that rises or falls steadily with each operand.
template <typename Function>
Range over_corners(const Range& a, const Range& b, Function function) {
  Range result{kAnyNumber.high, kAnyNumber.low};
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low, b.high}) {
      const double value = function(x, y);
      if (std::isnan(value)) {
        return kAnyNumber;
      }
      result = hull(result, {value, value});
    }
  }
  return result;
}

Range truth(bool always, bool never) { return {always ? 1.0 : 0.0, never ? 0.0 : 1.0}; }

Range equality(const Range& a, const Range& b) {
  return truth(a.is_point() && a == b, a.high < b.low || b.high < a.low);
}

Range negation(const Range& a) { return {1 - a.high, 1 - a.low}; }

Range masked_range(const Range& a, const Range& mask) {
  if (const std::uint32_t step = -word_of(mask.low); mask.is_point() && std::has_single_bit(step)) {
    return {std::floor(a.low / step) * step, std::floor(a.high / step) * step};
  }
  return mask.low >= 0 ? Range{0, mask.high} : kAnyNumber;
}

Range bitwise_range(Op op, const Range& a, const Range& b) {
  if (op == Op::kAnd) {
    const Range one = masked_range(a, b);
    const Range other = masked_range(b, a);
    return {std::max(one.low, other.low), std::min(one.high, other.high)};
  }
  if (a.low < 0 || b.low < 0) {
    return kAnyNumber;
  }
  return {op == Op::kOr ? std::max(a.low, b.low) : 0, a.high + b.high};
}

Range shifted_range(Op op, const Range& a, const Range& count) {
  if (count.low < 0 || count.high > 31) {
    return kAnyNumber;
  }
  return over_corners(a, count, [&](double x, double bits) {
    return std::floor(std::ldexp(x, static_cast<int>(op == Op::kShl ? bits : -bits)));
  });
}

Range remainder_range(Type type, const Range& a, const Range& b) {
  if (a.low < 0 || b.low <= 0) {
    return kAnyNumber;
  }
  if (const double laps = std::floor(a.low / b.low);
      is_integer(type) && b.is_point() && laps == std::floor(a.high / b.low)) {
    return {a.low - laps * b.low, a.high - laps * b.low};
  }
  return {0, std::min(a.high, b.high)};
}

Range converted_range(Type result, Type operand, const Range& a) {
  if (result == Type::kBool) {
    return negation(equality(a, {}));
  }
  if (is_real(result) || !is_real(operand)) {
    return a;
  }
  const Range all = every_value(result);
  return {std::clamp(std::trunc(a.low), all.low, all.high),
          std::clamp(std::trunc(a.high), all.low, all.high)};
}

Range logical_range(Op op, const Range& a, const Range& b) {
  switch (op) {
    case Op::kAnd:
      return {a.low * b.low, a.high * b.high};
    case Op::kOr:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    default:
      return negation(equality(a, b));
  }
}

/// Before integers wrap.
Range exact_range(Op op, Type result, Type operand, const Range& a, const Range& b, const Range& c) {
  switch (static_cast<ArithmeticOp>(op)) {
    using enum ArithmeticOp;
    case kAdd:
      return over_corners(a, b, [](double x, double y) { return x + y; });
    case kSub:
      return over_corners(a, b, [](double x, double y) { return x - y; });
    case kMul:
      return over_corners(a, b, [](double x, double y) { return x * y; });
    case kDiv:
      if (b.low <= 0 && b.high >= 0) {
        return kAnyNumber;
      }
      return over_corners(a, b,
                          [&](double x, double y) { return is_real(result) ? x / y : std::trunc(x / y); });
    case kRem:
      return remainder_range(result, a, b);
    case kMulHigh:
      return over_corners(a, b, [](double x, double y) {
        return static_cast<double>(std::uint64_t{word_of(x)} * word_of(y) >> 32);
      });
    case kMulAdd:
    case kFma:
      return exact_range(Op::kAdd, result, operand, exact_range(Op::kMul, result, operand, a, b, c), c, c);
    case kOpaque:
      return a;
    case kPopCount:
    case kClz:
      return {0, 32};
    case kNeg:
      return {-a.high, -a.low};
    case kAbs:
      return {std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high)};
    case kMin:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case kMax:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case kAnd:
    case kOr:
    case kXor:
      return result == Type::kBool ? logical_range(op, a, b) : bitwise_range(op, a, b);
    case kNot:
      return result == Type::kBool ? negation(a) : Range{-1 - a.high, -1 - a.low};
    case kShl:
    case kShr:
      return shifted_range(op, a, b);
    case kEq:
      return equality(a, b);
    case kNe:
      return negation(equality(a, b));
    case kLt:
      return truth(a.high < b.low, a.low >= b.high);
    case kLe:
      return truth(a.high <= b.low, a.low > b.high);
    case kSelect:
      return hull(a.high != 0 ? b : c, a.low != 0 ? b : c);
    case kConvert:
      return converted_range(result, operand, a);
    case kBitcast:
      return is_real(result) || is_real(operand) ? kAnyNumber : a;
    case kFloor:
    case kCeil:
    case kTrunc:
      return {std::floor(a.low), std::ceil(a.high)};
    // clang-format off
    case kIndex: case kSqrt: case kRsqrt: case kIsNan: case kIsInf: case kReverse: case kJoin: case kLowWord:
    case kHighWord:
      // clang-format on
      break;
  }
  return kAnyNumber;
}

}  // namespace

Range every_value(Type type) {
  switch (type) {
    case Type::kBool:
      return {0, 1};
    case Type::kInt:
      return {-kWordValues / 2, kWordValues / 2 - 1};
    case Type::kUint:
      return {0, kWordValues - 1};
    default:
      return kAnyNumber;
  }
}

Range only_value(Type type, std::uint64_t bits) {
  const double number = to_number(type, bits);
  return std::isnan(number) ? kAnyNumber : Range{number, number};
}

Range hull(const Range& a, const Range& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Range wrapped(Type type, const Range& range) {
  const Range all = every_value(type);
  if (range.low >= all.low && range.high <= all.high) {
    return range;
  }
  if (!is_integer(type) || !(range.low > -kLargestExact && range.high < kLargestExact)) {
    return all;
  }
  const double turns = std::floor((range.low - all.low) / kWordValues) * kWordValues;
  return range.high - turns <= all.high ? Range{range.low - turns, range.high - turns} : all;
}

Range result_range(Op op, Type result, Type operand, const Range& a, const Range& b, const Range& c) {
  if (operation(op).operands < 3 && a.is_point() && b.is_point()) {
    return only_value(
        result, evaluate(op, result, operand, from_number(operand, a.low), from_number(operand, b.low)));
  }
  return wrapped(result, exact_range(op, result, operand, a, b, c));
}

}  // namespace runnel::ir
