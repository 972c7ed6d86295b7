#include "backends/cpu/expression.hpp"

#include <array>
#include <bit>
#include <cmath>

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
  return instruction.op == Op::kConstant &&
         !(instruction.type == Type::kFloat
               ? std::isnan(std::bit_cast<float>(static_cast<std::uint32_t>(instruction.bits)))
               : std::isnan(std::bit_cast<double>(instruction.bits)));
}

/// For the operations that read the same on scalars and on vectors; otherwise "".
std::string_view shared_pattern(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  const bool real = ir::is_real(instruction.type);
  const ir::Instruction& last = kernel[instruction.operands().back()];
  const bool plain_divisor = last.op == Op::kConstant && last.bits != 0 && last.bits != UINT32_MAX;
  switch (instruction.op) {
      // clang-format off
    case Op::kAdd: return "{0} + {1}";
    case Op::kSub: return "{0} - {1}";
    case Op::kMul: return "{0} * {1}";
    case Op::kDiv: return real || plain_divisor ? "{0} / {1}" : "quotient({0}, {1})";
    case Op::kRem: return real ? "" : plain_divisor ? "{0} % {1}" : "{0} - quotient({0}, {1}) * {1}";
    case Op::kNeg: return "-{0}";
    case Op::kMin: return !real || is_number(last) ? "lesser({0}, {1})" : "";
    case Op::kMax: return !real || is_number(last) ? "greater({0}, {1})" : "";
    case Op::kAnd: return "{0} & {1}";
    case Op::kOr: return "{0} | {1}";
    case Op::kXor: return "{0} ^ {1}";
    case Op::kNot: return "~{0}";
    case Op::kShl: return "{0} << ({1} & 31)";
    case Op::kShr: return "{0} >> ({1} & 31)";
    case Op::kBitcast: return "bitcast<{3}>({0})";
    case Op::kIndex: return "index({0})";
    default: return "";
      // clang-format on
  }
}

/// "" if the operation has no scalar form of its own.
std::string_view scalar_pattern(Op op, Type from, Type to) {
  const bool as_in_c = from != Type::kBool && to != Type::kBool && (ir::is_real(to) || !ir::is_real(from));
  switch (op) {
      // clang-format off
    case Op::kEq: return "-({0} == {1})";
    case Op::kNe: return "-({0} != {1})";
    case Op::kLt: return "-({0} < {1})";
    case Op::kLe: return "-({0} <= {1})";
    case Op::kSelect: return "{0} ? {1} : {2}";
    case Op::kConvert: return as_in_c ? "{3}({0})" : "";
    default: return "";
      // clang-format on
  }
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

std::string vector_pattern(Op op, Type from, Type to) {
  switch (op) {
      // clang-format off
    case Op::kRem: return "fmod({0}, {1})";
    case Op::kMin: return "real_min({0}, {1})";
    case Op::kMax: return "real_max({0}, {1})";
    case Op::kEq: return "cast<Ints>({0} == {1})";
    case Op::kNe: return "cast<Ints>({0} != {1})";
    case Op::kLt: return "cast<Ints>({0} < {1})";
    case Op::kLe: return "cast<Ints>({0} <= {1})";
    case Op::kSelect: return "select({0}, {1}, {2})";
    case Op::kConvert: return std::string(conversion_pattern(from, to));
    case Op::kMulHigh: case Op::kAtan2: case Op::kPow: return std::string(ir::name_of(op)) + "({0}, {1})";
    default: return std::string(ir::name_of(op)) + "({0})";
      // clang-format on
  }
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
  const Type from = writer.kernel()[instruction.args[0]].type;
  if (const std::string_view pattern = shared_pattern(writer.kernel(), instruction); !pattern.empty()) {
    return fill(pattern, scalar);
  }
  if (const std::string_view pattern = scalar_pattern(instruction.op, from, instruction.type);
      scalar && !pattern.empty()) {
    return fill(pattern, true);
  }
  return fill(vector_pattern(instruction.op, from, instruction.type), false) + (scalar ? "[0]" : "");
}

}  // namespace runnel::cpu
