#include "runtime/ir/analysis/extremes.hpp"

#include <algorithm>

namespace runnel::ir {

bool takes_atomic_extremes(const Kernel& kernel, std::int32_t slot, Type type) {
  return std::ranges::any_of(kernel.code, [&](const Instruction& instruction) {
    const auto operation = static_cast<Atomic>(instruction.bits);
    return instruction.op == Op::kScatterAtomic && instruction.slot == slot && instruction.type == type &&
           (operation == Atomic::kMin || operation == Atomic::kMax);
  });
}

}  // namespace runnel::ir
