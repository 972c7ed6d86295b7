#include "backends/cpu/codegen/lowering.hpp"

#include <algorithm>

#include "backends/cpu/rewrite/scalar_counters.hpp"
#include "runtime/ir/builder.hpp"
#include "runtime/ir/passes/expand_functions.hpp"
#include "runtime/ir/passes/subgroups.hpp"

namespace runnel::cpu {
namespace {

ir::FloatTraits native_floats(bool has_fma) {
  return {.mul_add = has_fma ? ir::MulAdd::kFused : ir::MulAdd::kUnfused,
          .divides_exactly = true,
          .compares_denormals = true,
          .rounds_doubles = true};
}

}  // namespace

ir::Kernel lowered_for(const Machine& machine, const ir::Kernel& kernel) {
  constexpr std::ptrdiff_t kMostExpanded = 16;
  const auto is_function = [](const ir::Instruction& step) { return ir::has(step.op, ir::kFunction); };
  ir::FloatTraits floats = native_floats(machine.has_fma);
  floats.calls_functions = std::ranges::count_if(kernel.code, is_function) > kMostExpanded;
  return with_scalar_counters(ir::with_functions_expanded(ir::with_subgroups_of(kernel, 0), floats));
}

ir::Kernel recipe_for(const ir::Instruction& call, bool has_fma) {
  const ElementType pair =
      ElementType::vector(call.type == ir::Type::kDouble ? Scalar::kDouble : Scalar::kFloat, 2);
  ir::Kernel kernel;
  kernel.signature.parameters = {{"operands", ParameterKind::kInput, pair},
                                 {"result", ParameterKind::kOutput, pair}};
  ir::Builder b(kernel);
  ir::Instruction copy{.op = call.op, .type = call.type};
  for (std::int32_t operand = 0; operand < std::ssize(call.operands()); ++operand) {
    copy.args[operand] = b.emit(ir::Op::kInput, call.type, 0, operand);
  }
  b.emit(ir::Op::kOutput, ir::Type::kVoid, 1, 0, {b.emit(copy)});
  return ir::with_functions_expanded(kernel, native_floats(has_fma));
}

}  // namespace runnel::cpu
