#include "runtime/ir/analysis/shared_updates.hpp"

#include <algorithm>

#include "runtime/ir/analysis/ownership.hpp"
#include "runtime/ir/analysis/structure.hpp"

namespace runnel::ir {
namespace {

bool is_computed_from_old_value(const Kernel& kernel, const Instruction& store, Value value, int depth = 6) {
  const Instruction& source = kernel[value];
  if (source.op == Op::kArrayLoad) {
    return source.slot == store.slot && source.args[0] == store.args[1];
  }
  return depth > 0 && is_arithmetic(source.op) && std::ranges::any_of(source.operands(), [&](Value operand) {
           return is_computed_from_old_value(kernel, store, operand, depth - 1);
         });
}

}  // namespace

Value first_racing_shared_update(const Kernel& kernel) {
  if (kernel.group_size <= 1) {
    return kNone;
  }
  const Structure structure(kernel);
  const auto is_data = [&](Value value) {
    return kernel[value].op == Op::kInput || kernel[value].op == Op::kGather;
  };
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    const Instruction& store = kernel[at];
    if (store.op != Op::kArrayStore || !kernel.arrays[store.slot].shared ||
        !is_computed_from_old_value(kernel, store, store.args[0])) {
      continue;
    }
    const Value index = store.args[1];
    const bool is_uniform = follows_from(kernel, index, [](Value) { return false; });
    if (is_uniform ? structure.parent(at) == kNone : follows_from(kernel, index, is_data)) {
      return at;
    }
  }
  return kNone;
}

}  // namespace runnel::ir
