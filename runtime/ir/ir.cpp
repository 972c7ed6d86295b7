#include "runtime/ir/ir.hpp"

#include <algorithm>

namespace runnel::ir {

bool Kernel::contains(Op op) const {
  return std::any_of(code.begin(), code.end(), [&](const Instruction& i) { return i.op == op; });
}

bool Kernel::contains(Op op, std::int32_t slot) const {
  return std::any_of(code.begin(), code.end(),
                     [&](const Instruction& i) { return i.op == op && i.slot == slot; });
}

bool Kernel::uses(Type type) const {
  return std::any_of(code.begin(), code.end(), [&](const Instruction& i) { return i.type == type; });
}

std::vector<std::int32_t> Kernel::first_constants() const {
  std::vector<std::int32_t> firsts{0};
  for (const Parameter& parameter : parameters()) {
    const bool is_constant = parameter.kind == ParameterKind::kConstant;
    firsts.push_back(firsts.back() + (is_constant ? std::ssize(parameter.type.components) : 0));
  }
  return firsts;
}

std::array<std::int32_t, 4> Kernel::group_extents() const {
  return {std::max(group_size, 1) / (group_height * group_depth), group_height, group_depth, 1};
}

Kernel Kernel::without_code() const {
  return {.signature = signature,
          .group_size = group_size,
          .group_height = group_height,
          .group_depth = group_depth,
          .checks = checks};
}

Type value_type(Scalar scalar) {
  switch (scalar) {
    case Scalar::kDouble:
      return Type::kDouble;
    case Scalar::kInt8:
    case Scalar::kInt16:
    case Scalar::kInt32:
      return Type::kInt;
    case Scalar::kUint8:
    case Scalar::kUint16:
    case Scalar::kUint32:
      return Type::kUint;
    case Scalar::kInt64:
      return Type::kLong;
    case Scalar::kUint64:
      return Type::kUlong;
    case Scalar::kBool:
      return Type::kBool;
    case Scalar::kFloat:
    case Scalar::kHalf:
    case Scalar::kUnorm8:
    case Scalar::kSnorm8:
    case Scalar::kUnorm16:
    case Scalar::kSnorm16:
      break;
  }
  return Type::kFloat;
}

bool takes(Op op, Type type) {
  switch (operation(op).takes) {
    // clang-format off
    case Takes::kAnything: return type != Type::kVoid;
    case Takes::kNumbers: return is_integer(type) || is_real(type);
    case Takes::kBits: return is_integer(type) || type == Type::kBool;
    case Takes::kIntegers: return is_integer(type);
    case Takes::kUints: return is_unsigned(type);
    case Takes::kWide: return is_wide(type);
    case Takes::kReals: return is_real(type);
    case Takes::kFloats: return type == Type::kFloat;
      // clang-format on
  }
  return false;
}

Type result_type(Op op, Type first, Type last) {
  switch (operation(op).gives) {
    // clang-format off
    case Gives::kSame: return first;
    case Gives::kTruth: return Type::kBool;
    case Gives::kAnInt: return Type::kInt;
    case Gives::kAWord: return Type::kUint;
    case Gives::kChosen: return last;
    case Gives::kStated: break;
      // clang-format on
  }
  return Type::kVoid;
}

std::string_view name_of(Type type) {
  static constexpr std::string_view kNames[] = {"void",  "bool",   "int",  "uint",
                                                "float", "double", "long", "ulong"};
  return kNames[static_cast<int>(type)];
}

}  // namespace runnel::ir
