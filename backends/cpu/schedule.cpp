#include "backends/cpu/schedule.hpp"

#include <algorithm>

namespace runnel::cpu {
namespace {

using ir::Op;

constexpr int kMaxVectors = 4;
/// Keeps compiles short: the vector instructions that a step may grow to by repetition.
constexpr int kStepInstructions = 200;
/// The vector registers that a loop's variables can have without crowding out its arithmetic.
constexpr int kLoopRegisters = 9;
constexpr std::int64_t kMispredictionCost = 12;
constexpr std::int64_t kAssumedLoopPasses = 1000;

}  // namespace

int vectors_per_step(const ir::Kernel& kernel, const Divergence& divergence) {
  int instructions = 1;
  bool transposes = false;
  for (ir::Value at = 0; at < static_cast<ir::Value>(kernel.code.size()); ++at) {
    const ir::Instruction& instruction = kernel[at];
    instructions += divergence.stride(at) ? 0 : 1;
    transposes = transposes || (instruction.op == Op::kGather && divergence.stride(instruction.args[0]) > 1);
  }
  if (transposes || kernel.group_size > 0) {
    return 1;
  }
  int vectors = kStepInstructions / instructions;
  if (kernel.contains(Op::kLoop)) {
    int variables = 0;
    for (std::int32_t slot = 0; slot < static_cast<std::int32_t>(kernel.variables.size()); ++slot) {
      variables += divergence.is_uniform_variable(slot) ? 0 : 1;
    }
    vectors = std::min(vectors, std::max(kLoopRegisters / std::max(variables, 1), 2));
  }
  return std::clamp(vectors, 1, kMaxVectors);
}

bool is_worth_skipping(const ir::Kernel& kernel, ir::Value begin, ir::Value end) {
  const auto needs_an_element = [](const ir::Instruction& instruction) {
    return instruction.op == Op::kLoop || instruction.op == Op::kBarrier;
  };
  return ir::cost(kernel, begin, end) > kMispredictionCost ||
         std::any_of(kernel.code.begin() + begin, kernel.code.begin() + end, needs_an_element);
}

std::int64_t element_cost(const ir::Kernel& kernel) {
  const std::int64_t passes =
      ir::Structure(kernel).loop_passes(kAssumedLoopPasses).value_or(kAssumedLoopPasses);
  return (ir::cost(kernel) + 1) * std::max<std::int64_t>(passes, 1);
}

}  // namespace runnel::cpu
