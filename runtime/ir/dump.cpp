#include <fmt/format.h>

#include <bit>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {
namespace {

std::string constant_text(const Instruction& constant) {
  const auto word = static_cast<std::uint32_t>(constant.bits);
  switch (constant.type) {
    case Type::kFloat:
      return fmt::format("{}", std::bit_cast<float>(word));
    case Type::kDouble:
      return fmt::format("{}", std::bit_cast<double>(constant.bits));
    case Type::kInt:
      return fmt::format("{}", static_cast<std::int32_t>(word));
    default:
      return fmt::format("{}", word);
  }
}

/// What the instruction refers to besides its operands.
std::string subject(const Kernel& kernel, const Instruction& instruction) {
  const auto slot = static_cast<std::size_t>(instruction.slot);
  const auto parameter = [&] {
    return slot < kernel.parameters().size() ? kernel.parameters()[slot].name : "domain";
  };
  switch (instruction.op) {
    case Op::kConstant:
      return " " + constant_text(instruction);
    case Op::kUniform:
    case Op::kInput:
    case Op::kGather:
    case Op::kScatterRead:
    case Op::kPosition:
    case Op::kExtent:
    case Op::kOutput:
    case Op::kScatter:
    case Op::kPush:
      return fmt::format(" {}.{}", parameter(), instruction.part);
    case Op::kScatterAtomic:
      return fmt::format(" #{} {}.{}", instruction.bits, parameter(), instruction.part);
    case Op::kLoad:
    case Op::kStore:
      return fmt::format(" v{}", slot);
    case Op::kArrayLoad:
    case Op::kArrayStore:
      return fmt::format(" a{}", slot);
    case Op::kArrayAtomic:
      return fmt::format(" #{} a{}", instruction.bits, slot);
    case Op::kTargetValue:
    case Op::kTargetEffect:
      return fmt::format(" #{} {}.{}", instruction.bits, instruction.slot, instruction.part);
    default:
      return "";
  }
}

}  // namespace

std::string dump(const Kernel& kernel) {
  std::string text = to_string(kernel.signature) + "\n";
  if (kernel.has_tiled_groups()) {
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
