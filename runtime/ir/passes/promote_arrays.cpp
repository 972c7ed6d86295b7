#include "runtime/ir/passes/promote_arrays.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace runnel::ir {
namespace {

bool is_plain_array_access(const Instruction& instruction) {
  return instruction.op == Op::kArrayLoad || instruction.op == Op::kArrayStore;
}

}  // namespace

bool promote_arrays(Kernel& kernel) {
  std::vector<bool> addressed(kernel.arrays.size());
  for (const Instruction& access : kernel.code) {
    if (is_plain_array_access(access) &&
        (kernel.arrays[access.slot].shared || kernel[access.operands().back()].op != Op::kConstant)) {
      addressed[access.slot] = true;
    }
  }
  std::map<std::pair<std::int32_t, std::int32_t>, std::int32_t> variables;
  for (Instruction& access : kernel.code) {
    if (!is_plain_array_access(access) || addressed[access.slot]) {
      continue;
    }
    const Array& array = kernel.arrays[access.slot];
    const bool loads = access.op == Op::kArrayLoad;
    const auto index = static_cast<std::int32_t>(kernel[access.operands().back()].bits);
    // A store out of range goes to a variable that nothing loads.
    const auto [entry, is_new] =
        variables.try_emplace({access.slot, loads ? std::clamp(index, 0, array.length - 1) : index},
                              static_cast<std::int32_t>(kernel.variables.size()));
    if (is_new) {
      kernel.variables.push_back(array.type);
    }
    access.op = loads ? Op::kLoad : Op::kStore;
    access.slot = entry->second;
    access.args[loads ? 0 : 1] = kNone;
  }
  return !variables.empty();
}

}  // namespace runnel::ir
