#include "backends/cpu/schedule.hpp"

#include <algorithm>

namespace runnel::cpu {
namespace {

using ir::Op;

constexpr int kMaxVectors = 4;
/// Keeps compiles short: the vector instructions that a step may grow to by repetition.
constexpr int kStepInstructions = 320;
/// With more, lanes wait longer for the slowest, and a loop's variables and masks leave the registers.
constexpr int kDivergentVectors = 2;
constexpr std::int64_t kMispredictionCost = 12;
constexpr std::int64_t kAssumedLoopPasses = 1000;

}  // namespace

int vectors_per_step(const ir::Kernel& kernel, const ir::Divergence& divergence) {
  int instructions = 1;
  int most = kernel.group_size > 0 ? 1 : kMaxVectors;
  for (ir::Value at = 0; at < static_cast<ir::Value>(kernel.code.size()); ++at) {
    const ir::Instruction& instruction = kernel[at];
    instructions += divergence.stride(at) ? 0 : 1;
    if (instruction.op == Op::kGather && divergence.stride(instruction.args[0]) > 1) {
      most = 1;  // a transposition already fills the registers
    } else if (instruction.op == Op::kLoop && divergence.diverges(at)) {
      most = std::min(most, kDivergentVectors);
    }
  }
  return std::clamp(kStepInstructions / instructions, 1, most);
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
