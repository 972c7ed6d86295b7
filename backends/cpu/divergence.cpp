#include "backends/cpu/divergence.hpp"

#include <algorithm>

namespace runnel::cpu {
namespace {

using ir::Op;
using ir::Value;

void include(std::vector<bool>& set, const std::vector<bool>& more) {
  for (std::size_t i = 0; i < more.size(); ++i) {
    set[i] = set[i] || more[i];
  }
}

}  // namespace

Divergence::Divergence(const ir::Kernel& kernel)
    : kernel_(kernel),
      structure_(kernel),
      strides_(kernel.code.size(), 0),
      varying_(kernel.variables.size()),
      live_after_(kernel.code.size()) {
  find_live_variables();
  find_strides();
}

bool Divergence::diverges(Value block) const {
  const Value test = kernel_[block].op == Op::kIf ? block : structure_.middle(block);
  return !is_uniform(kernel_[test].args[0]);
}

bool Divergence::needs_mask(Value store) const {
  for (Value block = structure_.parent(store); block != ir::kNone; block = structure_.parent(block)) {
    const bool in_first_branch = kernel_[block].op == Op::kIf && store < structure_.middle(block);
    const Value where_others_wait = in_first_branch ? structure_.middle(block) : structure_.end(block);
    if (diverges(block) && is_live_after(where_others_wait, kernel_[store].slot)) {
      return true;
    }
  }
  return false;
}

void Divergence::find_live_variables() {
  for (bool changed = true; changed;) {
    changed = false;
    std::vector<bool> live(kernel_.variables.size());
    for (auto at = static_cast<Value>(kernel_.code.size()) - 1; at >= 0; --at) {
      const ir::Instruction& instruction = kernel_[at];
      const Op op = instruction.op;
      if (op == Op::kLoad || op == Op::kStore) {
        live[instruction.slot] = op == Op::kLoad;
      } else if (op >= Op::kBarrier && op <= Op::kEndLoop) {
        changed = changed || live != live_after_[at];
        live_after_[at] = live;
      }
      const Value block = structure_.parent(at);
      if (op == Op::kElse || op == Op::kEndLoop) {
        live.assign(live.size(), false);
      }
      if (op == Op::kIf) {
        include(live, live_after_[structure_.middle(at)]);
      } else if (op == Op::kElse || op == Op::kWhile) {
        include(live, live_after_[structure_.end(block)]);
      } else if (op == Op::kEndLoop) {
        include(live, live_after_[block]);
      }
    }
  }
}

// Starts from the hope that every variable is uniform, and gives it up one variable at a time.
void Divergence::find_strides() {
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t at = 0; at < kernel_.code.size(); ++at) {
      strides_[at] = stride_from_operands(kernel_.code[at]);
    }
    for (Value at = 0; at < static_cast<Value>(kernel_.code.size()); ++at) {
      const ir::Instruction& instruction = kernel_[at];
      if (instruction.op == Op::kStore && !varying_[instruction.slot] &&
          (!is_uniform(instruction.args[0]) || needs_mask(at))) {
        varying_[instruction.slot] = true;
        changed = true;
      }
    }
  }
}

std::optional<std::int32_t> Divergence::stride_from_operands(const ir::Instruction& instruction) const {
  switch (instruction.op) {
    case Op::kPosition:
      return instruction.part == 0 ? 1 : 0;
    case Op::kLocalId:
      return kernel_.group_size > 0 ? 1 : 0;
    case Op::kLoad:
      return varying_[instruction.slot] ? std::nullopt : std::optional(0);
    case Op::kInput:
    case Op::kScatterAtomic:
    case Op::kArrayAtomic:
      return std::nullopt;
    default:
      break;
  }
  if (instruction.op == Op::kArrayLoad && !kernel_.arrays[instruction.slot].shared) {
    return std::nullopt;
  }
  const auto operands = instruction.operands();
  if (std::all_of(operands.begin(), operands.end(), [&](Value operand) { return is_uniform(operand); })) {
    return 0;
  }
  return ir::is_integer(instruction.type) ? linear_stride(instruction) : std::nullopt;
}

std::optional<std::int32_t> Divergence::linear_stride(const ir::Instruction& instruction) const {
  const Value a = instruction.args[0];
  const Value b = instruction.args[1] == ir::kNone ? a : instruction.args[1];
  const std::optional<std::int32_t> first = strides_[a];
  const std::optional<std::int32_t> second = strides_[b];
  if (!first || !second) {
    return std::nullopt;
  }
  const auto left = static_cast<std::uint32_t>(*first);
  const auto right = static_cast<std::uint32_t>(*second);
  const bool by_constant = kernel_[b].op == Op::kConstant;
  const auto constant = static_cast<std::uint32_t>(kernel_[b].bits);
  const Op op = instruction.op;
  if (op == Op::kAdd || op == Op::kSub) {
    return op == Op::kAdd ? left + right : left - right;
  }
  if (op == Op::kConvert || op == Op::kBitcast) {
    return left;
  }
  if (op == Op::kMul && (by_constant || kernel_[a].op == Op::kConstant)) {
    return by_constant ? left * constant : right * kernel_[a].bits;
  }
  if (op == Op::kShl && by_constant) {
    return left << (constant % 32);
  }
  const bool is_group_number = op == Op::kDiv && kernel_[a].op == Op::kPosition && by_constant &&
                               kernel_.group_size > 0 &&
                               constant == static_cast<std::uint32_t>(kernel_.group_size);
  return is_group_number ? std::optional(0) : std::nullopt;
}

}  // namespace runnel::cpu
