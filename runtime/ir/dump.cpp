#include <fmt/format.h>

#include "runtime/ir/evaluate.hpp"

namespace runnel::ir {
namespace {

std::string constant_text(const Instruction& constant) {
  const double number = to_number(constant.type, constant.bits);
  return constant.type == Type::kFloat ? fmt::format("{}", static_cast<float>(number))
                                       : fmt::format("{}", number);
}

/// What the instruction refers to besides its operands.
std::string subject(const Kernel& kernel, const Instruction& instruction) {
  const Op op = instruction.op;
  const bool has_bits =
      op == Op::kScatterAtomic || op == Op::kArrayAtomic || operation(op).slot == Slot::kTarget;
  const std::string bits = has_bits ? fmt::format(" #{}", instruction.bits) : "";
  const auto slot = static_cast<std::size_t>(instruction.slot);
  switch (operation(op).slot) {
    case Slot::kParameter:
      return fmt::format("{} {}.{}", bits,
                         slot < kernel.parameters().size() ? kernel.parameters()[slot].name : "domain",
                         instruction.component);
    case Slot::kVariable:
      return fmt::format(" v{}", slot);
    case Slot::kArray:
      return fmt::format("{} a{}", bits, slot);
    case Slot::kTarget:
      return fmt::format("{} {}.{}", bits, instruction.slot, instruction.component);
    case Slot::kUnused:
      break;
  }
  return op == Op::kConstant ? " " + constant_text(instruction) : "";
}

}  // namespace

std::string dump(const Kernel& kernel) {
  std::string text = to_string(kernel.signature) + "\n";
  if (kernel.has_multi_axis_groups()) {
    text += fmt::format("  group {} x {} x {}\n", kernel.group_extents()[0], kernel.group_height,
                        kernel.group_depth);
  } else if (kernel.group_size > 0) {
    text += fmt::format("  group {}\n", kernel.group_size);
  }
  for (std::size_t i = 0; i < kernel.arrays.size(); ++i) {
    const Array& array = kernel.arrays[i];
    text += fmt::format("  {} a{}: {}[{}]\n", array.shared ? "shared" : "array", i, name_of(array.type),
                        array.length);
  }
  int depth = 1;
  for (std::size_t i = 0; i < kernel.code.size(); ++i) {
    const Instruction& instruction = kernel.code[i];
    const Op op = instruction.op;
    depth -= (op == Op::kElse || op == Op::kEndIf || op == Op::kEndLoop) && depth > 0 ? 1 : 0;
    text.append(2 * depth, ' ');
    if (instruction.type != Type::kVoid) {
      text += fmt::format("%{}: {} = ", i, name_of(instruction.type));
    }
    text += fmt::format("{}{}", name_of(op), subject(kernel, instruction));
    for (const Value operand : instruction.operands()) {
      text += fmt::format(" %{}", operand);
    }
    text += '\n';
    depth += op == Op::kIf || op == Op::kElse || op == Op::kLoop ? 1 : 0;
  }
  return text;
}

}  // namespace runnel::ir
