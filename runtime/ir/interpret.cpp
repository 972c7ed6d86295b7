#include "runtime/ir/interpret.hpp"

#include <algorithm>

#include "runtime/ir/analysis/structure.hpp"
#include "runtime/ir/evaluate.hpp"

namespace runnel::ir {

bool interpret(const Kernel& kernel, const HostAccess& access, std::int64_t most_steps) {
  const Structure structure(kernel);
  std::vector<std::uint64_t> values(kernel.code.size());
  std::vector<std::uint64_t> variables(kernel.variables.size());
  std::vector<std::vector<std::uint64_t>> arrays;
  arrays.reserve(kernel.arrays.size());
  for (const Array& array : kernel.arrays) {
    arrays.emplace_back(array.length);
  }
  for (Value at = 0; at < static_cast<Value>(kernel.code.size()); ++at) {
    if (--most_steps < 0) {
      return false;
    }
    const Instruction& instruction = kernel[at];
    const std::int32_t slot = instruction.slot;
    std::array<std::uint64_t, kMaxOperands> in{};
    const auto operands = instruction.operands();
    std::transform(operands.begin(), operands.end(), in.begin(),
                   [&](Value operand) { return values[operand]; });
    if (is_arithmetic(instruction.op)) {
      values[at] = evaluate(instruction.op, instruction.type, kernel[operands[0]].type, in[0], in[1], in[2]);
      continue;
    }
    switch (static_cast<NonArithmeticOp>(instruction.op)) {
      using enum NonArithmeticOp;
      case kConstant:
        values[at] = instruction.bits;
        break;
      case kLoad:
        values[at] = variables[slot];
        break;
      case kStore:
        variables[slot] = in[0];
        break;
      case kArrayLoad:
        values[at] =
            arrays[slot][std::clamp(static_cast<std::int32_t>(in[0]), 0, kernel.arrays[slot].length - 1)];
        break;
      case kArrayStore:
        if (in[1] < arrays[slot].size()) {
          arrays[slot][in[1]] = in[0];
        }
        break;
      case kIf:
        at = in[0] != 0 ? at : structure.middle(at);
        break;
      case kWhile:
      case kElse:
        at = in[0] != 0 ? at : structure.end(structure.parent(at));
        break;
      case kEndLoop:
        at = structure.parent(at);
        break;
      case kLoop:
      case kEndIf:
        break;
      case kUniform:
      case kInput:
      case kGather:
      case kScatterRead:
      case kPosition:
      case kExtent:
      case kLocalId:
      case kOutput:
      case kScatter:
      case kScatterAtomic:
      case kPush:
      case kDiscard:
        values[at] = access(instruction, std::span(in.data(), operands.size()));
        break;
      case kArrayAtomic:
      case kBarrier:
      case kSubgroupBarrier:
      case kShuffle:
      case kBallot:
      case kTargetValue:
      case kTargetEffect:
        return false;
    }
  }
  return true;
}

}  // namespace runnel::ir
