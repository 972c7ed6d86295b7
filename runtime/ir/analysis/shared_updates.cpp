#include "runtime/ir/analysis/shared_updates.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "runtime/ir/analysis/ownership.hpp"
#include "runtime/ir/analysis/structure.hpp"
#include "runtime/ir/evaluate.hpp"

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

/// A value as one element of a group has it, if its number in the group decides that.
std::optional<std::uint64_t> value_in_lane(const Kernel& kernel, Value value, std::int32_t lane,
                                           int depth = 8) {
  const Instruction& source = kernel[value];
  if (source.op == Op::kConstant) {
    return source.bits;
  }
  if (source.op == Op::kLocalId) {
    const auto extents = kernel.group_extents();
    for (int axis = 1; axis < source.component; ++axis) {
      lane /= extents[axis - 1];
    }
    return source.component == 0 ? lane : lane % extents[source.component - 1];
  }
  if (depth == 0 || !is_arithmetic(source.op)) {
    return std::nullopt;
  }
  std::array<std::uint64_t, 3> operands{};
  for (std::size_t i = 0; i < source.operands().size(); ++i) {
    const std::optional<std::uint64_t> operand = value_in_lane(kernel, source.args[i], lane, depth - 1);
    if (!operand) {
      return std::nullopt;
    }
    operands[i] = *operand;
  }
  return evaluate(source.op, source.type, kernel[source.args[0]].type, operands[0], operands[1], operands[2]);
}

/// Whether two elements of a group are certain to get to a store with one index.
bool lanes_collide(const Kernel& kernel, const Structure& structure, Value store) {
  std::set<std::uint64_t> taken;
  for (std::int32_t lane = 0; lane < kernel.group_size; ++lane) {
    bool arrives = true;
    for (Value block = structure.parent(store); arrives && block != kNone; block = structure.parent(block)) {
      arrives = kernel[block].op == Op::kIf && value_in_lane(kernel, structure.condition(block), lane) ==
                                                   (store < structure.middle(block) ? 1U : 0U);
    }
    const std::optional<std::uint64_t> index = value_in_lane(kernel, kernel[store].args[1], lane);
    if (arrives && index && std::cmp_less(*index, kernel.arrays[kernel[store].slot].length) &&
        !taken.insert(*index).second) {
      return true;
    }
  }
  return false;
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
    if ((is_uniform ? structure.parent(at) == kNone : follows_from(kernel, index, is_data)) ||
        lanes_collide(kernel, structure, at)) {
      return at;
    }
  }
  return kNone;
}

}  // namespace runnel::ir
