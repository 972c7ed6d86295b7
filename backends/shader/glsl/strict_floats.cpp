#include "backends/shader/glsl/strict_floats.hpp"

#include <fmt/format.h>

namespace runnel::shader {

std::string opaque(ir::Type type, std::string_view expression) {
  if (type == ir::Type::kFloat) {
    return fmt::format("uintBitsToFloat(floatBitsToUint({}) + {})", expression, kUnknownZero);
  }
  if (type == ir::Type::kDouble) {
    return fmt::format("packDouble2x32(unpackDouble2x32({}) + {})", expression, kUnknownZero);
  }
  return fmt::format("{}(uint({}) + {})", ir::name_of(type), expression, kUnknownZero);
}

Shield shield_for(const ir::Kernel& kernel, const ir::Instruction& instruction, bool has_precise) {
  using ir::Op;
  if (!ir::is_arithmetic(instruction.op) || ir::has(instruction.op, ir::kFree)) {
    return Shield::kNone;
  }
  const ir::Type operand = kernel[instruction.operands().back()].type;
  if (operand == ir::Type::kBool && ir::is_real(instruction.type)) {
    return Shield::kOpaque;  // Drivers take x * float(c) to be c ? x : 0.
  }
  if (!ir::is_real(operand) || instruction.component == ir::kFastFloats) {
    return Shield::kNone;
  }
  if (instruction.op == Op::kConvert && instruction.type == ir::Type::kFloat) {
    return Shield::kOpaque;  // Drivers take double(float(x)) to be x.
  }
  if (has_precise) {
    return Shield::kPrecise;
  }
  return instruction.op == Op::kSelect || ir::is_integer(instruction.type) ? Shield::kNone : Shield::kOpaque;
}

}  // namespace runnel::shader
