#include "runtime/ir/ir.hpp"

#include <algorithm>
#include <iterator>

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
    case Scalar::kBool:
      return Type::kBool;
    default:
      return Type::kFloat;
  }
}

std::string_view name_of(Op op) {
  static constexpr std::string_view kNames[] = {
      "constant",     "add",         "sub",          "mul",
      "div",          "rem",         "mul_high",     "neg",
      "abs",          "min",         "max",          "and",
      "or",           "xor",         "not",          "shl",
      "shr",          "eq",          "ne",           "lt",
      "le",           "select",      "convert",      "bitcast",
      "index",        "floor",       "ceil",         "trunc",
      "sqrt",         "rsqrt",       "isnan",        "isinf",
      "exp",          "exp2",        "log",          "log2",
      "sin",          "cos",         "tan",          "asin",
      "acos",         "atan",        "sinh",         "cosh",
      "tanh",         "atan2",       "pow",          "uniform",
      "input",        "gather",      "position",     "extent",
      "local_id",     "output",      "scatter",      "scatter_atomic",
      "push",         "discard",     "load",         "store",
      "array_load",   "array_store", "array_atomic", "barrier",
      "if",           "else",        "end_if",       "loop",
      "while",        "end_loop",    "popcount",     "subgroup_barrier",
      "shuffle",      "ballot",      "scatter_read", "target_value",
      "target_effect"};
  static_assert(std::size(kNames) == static_cast<std::size_t>(Op::kTargetEffect) + 1);
  return kNames[static_cast<int>(op)];
}

std::string_view name_of(Type type) {
  static constexpr std::string_view kNames[] = {"void", "bool", "int", "uint", "float", "double"};
  return kNames[static_cast<int>(type)];
}

}  // namespace runnel::ir
