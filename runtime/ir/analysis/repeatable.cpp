#include "runtime/ir/analysis/repeatable.hpp"

#include <map>

namespace runnel::ir {

bool is_repeatable(const Kernel& kernel) {
  std::map<std::int32_t, Atomic> shared_operations;
  for (const Instruction& instruction : kernel.code) {
    for (const Value operand : instruction.operands()) {
      if (kernel[operand].op == Op::kScatterAtomic || kernel[operand].op == Op::kArrayAtomic) {
        return false;
      }
    }
    const auto operation = static_cast<Atomic>(instruction.bits);
    if (instruction.op == Op::kArrayAtomic &&
        (operation == Atomic::kExchange || operation == Atomic::kCompareSwap ||
         shared_operations.emplace(instruction.slot, operation).first->second != operation)) {
      return false;
    }
  }
  return true;
}

}  // namespace runnel::ir
