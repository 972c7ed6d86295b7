#include "runtime/ir/analysis/divergence.hpp"

#include <algorithm>
#include <bit>

#include "runtime/ir/analysis/implications.hpp"

namespace runnel::ir {
namespace {

const Instruction& without_casts(const Kernel& kernel, Value value) {
  while ((kernel[value].op == Op::kConvert || kernel[value].op == Op::kBitcast) &&
         is_integer(kernel[value].type)) {
    value = kernel[value].args[0];
  }
  return kernel[value];
}

/// Whether it is a position over or masked to a multiple of the group's extent, or less the place in the
/// group.
bool is_same_in_group(const Kernel& kernel, const Instruction& instruction, bool aligned) {
  const Op op = instruction.op;
  if (kernel.group_size == 0 || (op != Op::kDiv && op != Op::kShr && op != Op::kAnd && op != Op::kSub)) {
    return false;
  }
  const Instruction& left = without_casts(kernel, instruction.args[0]);
  const Instruction& right = without_casts(kernel, instruction.args[1]);
  if (left.op != Op::kPosition || left.slot != kDomain) {
    return false;
  }
  if (op == Op::kSub) {
    return right.op == Op::kLocalId &&
           right.component == left.component + (kernel.has_multi_axis_groups() ? 1 : 0);
  }
  const std::uint64_t shift = op == Op::kAnd ? std::countr_zero(right.bits) : right.bits;
  const std::uint64_t divisor = op == Op::kDiv ? right.bits : std::uint64_t{1} << shift % 32;
  return aligned && right.op == Op::kConstant && divisor % kernel.group_extents()[left.component] == 0;
}

}  // namespace

Divergence::Divergence(const Kernel& kernel, bool several_lanes)
    : kernel_(kernel),
      structure_(kernel),
      strides_(kernel.code.size(), 0),
      varying_(kernel.variables.size()) {
  if (several_lanes) {
    liveness_ = find_liveness(kernel);
    find_varying_variables();
    std::ranges::transform(kernel.code, strides_.begin(),
                           [this](const Instruction& instruction) { return find_stride(instruction); });
  }
}

bool Divergence::needs_mask(Value store) const {
  for (Value block = structure_.parent(store); block != kNone; block = structure_.parent(block)) {
    if (diverges(block) && liveness_.is_live_across(block, kernel_[store].slot)) {
      return true;
    }
  }
  return false;
}

/// That of an instruction whose operands are uniform.
std::optional<std::int32_t> Divergence::own_stride(const Instruction& instruction) const {
  const Op op = instruction.op;
  if (has(op, kDiverges) || (op == Op::kArrayLoad && !kernel_.arrays[instruction.slot].shared) ||
      (op == Op::kLoad && varying_[instruction.slot])) {
    return std::nullopt;
  }
  return (op == Op::kPosition && instruction.component == 0) ||
         (op == Op::kLocalId && kernel_.group_size > 0);
}

void Divergence::find_varying_variables() {
  const auto first_variable = static_cast<Implications::Fact>(kernel_.code.size());
  Implications varies(kernel_.code.size() + varying_.size());
  for (Value at = 0; at < first_variable; ++at) {
    const Instruction& instruction = kernel_[at];
    if (own_stride(instruction) != 0) {
      varies.assume(at);
    } else if (instruction.op == Op::kLoad) {
      varies.add_rule(first_variable + instruction.slot, at);
    } else if (!is_same_in_group(kernel_, instruction, true)) {
      for (const Value operand : instruction.operands()) {
        varies.add_rule(operand, instruction.op == Op::kStore ? first_variable + instruction.slot : at);
      }
    }
  }
  for (const auto& [block, variable] : liveness_.crossings) {
    varies.add_rule(structure_.condition(block), first_variable + variable);
  }
  const std::vector<bool> facts = varies.solve();
  varying_.assign(facts.begin() + first_variable, facts.end());
}

std::optional<std::int32_t> Divergence::find_stride(const Instruction& instruction) const {
  const auto operands = instruction.operands();
  if (std::ranges::all_of(operands, [&](Value operand) { return is_uniform(operand); }) ||
      is_same_in_group(kernel_, instruction, true)) {
    return own_stride(instruction);
  }
  const std::optional<std::int32_t> first = strides_[operands.front()];
  const std::optional<std::int32_t> last = strides_[operands.back()];
  if (!is_integer(instruction.type) || !first || !last) {
    return std::nullopt;
  }
  const Op op = instruction.op;
  const auto left = static_cast<std::uint32_t>(*first);
  const auto right = static_cast<std::uint32_t>(*last);
  const Instruction& by = kernel_[operands.back()];
  if (op == Op::kAdd || op == Op::kSub) {
    return op == Op::kAdd ? left + right : left - right;
  }
  if (op == Op::kConvert || op == Op::kBitcast) {
    return left;
  }
  if (by.op == Op::kConstant && (op == Op::kMul || op == Op::kShl)) {
    return op == Op::kMul ? left * by.bits : left << by.bits % 32;
  }
  return std::nullopt;
}

// Unlike Divergence, this follows a variable from store to store, so one that has differed may agree again.
Value first_divergent_barrier(const Kernel& kernel, bool aligned) {
  const auto meets = [](const Instruction& instruction) { return has(instruction.op, kWholeGroup); };
  if (std::ranges::none_of(kernel.code, meets)) {
    return kNone;
  }
  const Dependences dependences = find_dependences(kernel);
  Implications differs(dependences.nodes);
  std::vector<bool> always_agrees(dependences.nodes);
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    const Instruction& instruction = kernel[at];
    always_agrees[at] = is_same_in_group(kernel, instruction, aligned);
    if (has(instruction.op, kDiverges) || instruction.op == Op::kLocalId ||
        (instruction.op == Op::kPosition && kernel.group_extents()[instruction.component] > 1)) {
      differs.assume(at);
    }
  }
  for (std::size_t array = 0; array < kernel.arrays.size(); ++array) {
    always_agrees[kernel.code.size() + array] = kernel.arrays[array].shared;  // At any one index.
  }
  for (const auto& [user, source] : dependences.edges) {
    if (!always_agrees[user]) {
      differs.add_rule(source, user);
    }
  }
  const std::vector<bool> facts = differs.solve();
  const Structure structure(kernel);
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    if (meets(kernel[at]) && structure.parent(at) != kNone && facts[structure.parent(at)]) {
      return at;
    }
  }
  return kNone;
}

}  // namespace runnel::ir
