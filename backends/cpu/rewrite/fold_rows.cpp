#include "backends/cpu/rewrite/fold_rows.hpp"

#include <utility>

#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/passes/simplify.hpp"

namespace runnel::cpu {

ir::Kernel with_rows_folded(const ir::Kernel& kernel, std::int32_t width) {
  ir::Kernel folded = kernel.without_code();
  for (Parameter& parameter : folded.signature.parameters) {
    if (parameter.kind != ParameterKind::kInput && parameter.kind != ParameterKind::kOutput) {
      continue;
    }
    const ElementType one = std::exchange(parameter.type, {});
    for (std::int32_t x = 0; x < width; ++x, parameter.type.size += one.size) {
      for (const Component& component : one.components) {
        parameter.type.components.push_back({component.scalar, parameter.type.size + component.offset});
      }
    }
  }
  ir::Builder b(folded);
  for (std::int32_t x = 0; x < width; ++x) {
    ir::inline_code(b, kernel, [&](ir::Instruction instruction) -> std::optional<ir::Value> {
      if (instruction.op == ir::Op::kPosition && instruction.component == 0) {
        return b.integer(x);
      }
      if (instruction.op == ir::Op::kPosition) {
        --instruction.component;
      } else if (instruction.op == ir::Op::kInput || instruction.op == ir::Op::kOutput) {
        instruction.component +=
            x * static_cast<std::int32_t>(kernel.parameters()[instruction.slot].type.components.size());
      } else if (ir::has(instruction.op, ir::kFunction) || instruction.op == ir::Op::kMulAdd) {
        // The compiler may round otherwise than the generated code, and a row's length changes no bit.
        instruction.args[0] = b.op(ir::Op::kOpaque, instruction.args[0]);
        instruction.args[1] =
            instruction.op == ir::Op::kPow ? b.op(ir::Op::kOpaque, instruction.args[1]) : instruction.args[1];
      }
      return b.emit(instruction);
    });
  }
  ir::remove_dead_code(folded);
  return folded;
}

}  // namespace runnel::cpu
