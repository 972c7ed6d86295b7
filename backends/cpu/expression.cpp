#include "backends/cpu/expression.hpp"

#include <array>
#include <cmath>

#include "runtime/ir/evaluate.hpp"

namespace runnel::cpu {
namespace {

using ir::Op;
using ir::Type;

// The functions below give patterns, in which {0}, {1} and {2} are the operands, {3} is the
// result's type and {4} is the type of one of its lanes.

std::string constant(const ir::Instruction& instruction) {
  if (instruction.type == Type::kBool) {
    return instruction.bits != 0 ? "-1" : "0";
  }
  return fmt::format("bitcast<{}>({:#x}{})", Writer::scalar_type(instruction.type), instruction.bits,
                     instruction.type == Type::kDouble ? "ULL" : "U");
}

bool is_number(const ir::Instruction& instruction) {
  return instruction.op == Op::kConstant && !std::isnan(ir::to_number(instruction.type, instruction.bits));
}

std::string_view conversion_pattern(Type from, Type to) {
  if (to == Type::kBool) {
    return "cast<Ints>({0} != 0)";
  }
  if (from == Type::kBool) {
    return "cast<{3}>(-{0})";
  }
  return ir::is_real(from) && !ir::is_real(to) ? "saturate<{4}>({0})" : "cast<{3}>({0})";
}

struct Patterns {
  std::string vector;
  std::string scalar{};  ///< If it is empty, a scalar is taken from a vector's first lane.
};

Patterns patterns_for(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  const Type from = kernel[instruction.args[0]].type;
  const Type to = instruction.type;
  const bool real = ir::is_real(to);
  const ir::Instruction& last = kernel[instruction.operands().back()];
  const bool plain_divisor = last.op == Op::kConstant && last.bits != 0 && last.bits != UINT32_MAX;
  const bool may_meet_nan = real && !is_number(last);
  const bool converts_as_in_c = from != Type::kBool && to != Type::kBool && (real || !ir::is_real(from));
  const auto both = [](const char* pattern) { return Patterns{pattern, pattern}; };
  const auto comparison = [](const std::string& symbol) {
    return Patterns{"cast<Ints>({0} " + symbol + " {1})", "-({0} " + symbol + " {1})"};
  };
  switch (static_cast<ir::ArithmeticOp>(instruction.op)) {
    using enum ir::ArithmeticOp;
    // clang-format off
    case kAdd: return both("{0} + {1}");
    case kSub: return both("{0} - {1}");
    case kMul: return both("{0} * {1}");
    case kDiv: return both(real || plain_divisor ? "{0} / {1}" : "quotient({0}, {1})");
    case kRem:
      if (real) { return {"fmod({0}, {1})"}; }
      return both(plain_divisor ? "{0} % {1}" : "{0} - quotient({0}, {1}) * {1}");
    case kNeg: return both("-{0}");
    case kMin: return may_meet_nan ? Patterns{"real_min({0}, {1})"} : both("lesser({0}, {1})");
    case kMax: return may_meet_nan ? Patterns{"real_max({0}, {1})"} : both("greater({0}, {1})");
    case kAnd: return both("{0} & {1}");
    case kOr: return both("{0} | {1}");
    case kXor: return both("{0} ^ {1}");
    case kNot: return both("~{0}");
    case kShl: return both("{0} << ({1} & 31)");
    case kShr: return both("{0} >> ({1} & 31)");
    case kEq: return comparison("==");
    case kNe: return comparison("!=");
    case kLt: return comparison("<");
    case kLe: return comparison("<=");
    case kSelect: return {"select({0}, {1}, {2})", "{0} ? {1} : {2}"};
    case kConvert: return {std::string(conversion_pattern(from, to)), converts_as_in_c ? "{3}({0})" : ""};
    case kBitcast: return both("bitcast<{3}>({0})");
    case kIndex: return both("index({0})");
    case kMulHigh: case kAtan2: case kPow: return {std::string(ir::name_of(instruction.op)) + "({0}, {1})"};
    case kAbs: case kPopCount: case kFloor: case kCeil: case kTrunc: case kSqrt: case kRsqrt: case kIsNan:
    case kIsInf: case kExp: case kExp2: case kLog: case kLog2: case kSin: case kCos: case kTan: case kAsin:
    case kAcos: case kAtan: case kSinh: case kCosh: case kTanh: break;
      // clang-format on
  }
  return {std::string(ir::name_of(instruction.op)) + "({0})"};
}

}  // namespace

std::string expression(const Writer& writer, ir::Value value) {
  const ir::Instruction& instruction = writer.kernel()[value];
  if (instruction.op == Op::kConstant) {
    return constant(instruction);
  }
  const auto fill = [&](std::string_view pattern, bool scalars) {
    std::array<std::string, 3> operands;
    for (std::size_t i = 0; i < instruction.operands().size(); ++i) {
      operands[i] = scalars ? Writer::scalar(instruction.args[i]) : writer.lanes(instruction.args[i]);
    }
    const std::string_view lane_type = Writer::scalar_type(instruction.type);
    return fmt::format(fmt::runtime(pattern), operands[0], operands[1], operands[2],
                       scalars ? lane_type : Writer::vector_type(instruction.type), lane_type);
  };
  const bool scalar = writer.divergence().stride(value).has_value();
  const Patterns patterns = patterns_for(writer.kernel(), instruction);
  if (scalar && !patterns.scalar.empty()) {
    return fill(patterns.scalar, true);
  }
  return fill(patterns.vector, false) + (scalar ? "[0]" : "");
}

}  // namespace runnel::cpu
