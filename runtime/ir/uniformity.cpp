#include "runtime/ir/uniformity.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/ir/implications.hpp"
#include "runtime/ir/structure.hpp"
#include "runtime/ir/subgroups.hpp"

namespace runnel::ir {
namespace {

bool needs_whole_group(Op op) { return op == Op::kBarrier || is_subgroup_operation(op); }

/// What depends on what. The first nodes are the instructions, of which kIf and kLoop stand for whether
/// their block runs. Then come the arrays, and the points where a variable's values meet.
class GroupDependences {
 public:
  GroupDependences(const Kernel& kernel, bool aligned)
      : kernel_(kernel),
        aligned_(aligned),
        structure_(kernel),
        differs_(kernel.code.size() + kernel.arrays.size()),
        latest_(kernel.variables.size(), kNone) {
    for (Value at = 0; at < std::ssize(kernel.code); ++at) {
      add(at);
    }
  }

  [[nodiscard]] Value first_divergent_meeting() const {
    const std::vector<bool> differs = differs_.solve();
    for (const auto& [meeting, block] : meetings_) {
      if (block != kNone && differs[block]) {
        return meeting;
      }
    }
    return kNone;
  }

 private:
  struct Changed {
    std::int32_t variable;
    Value other;         ///< At the end of the other arm of an if, or at the head of a loop.
    Value exit = kNone;  ///< At a loop's test.
  };
  struct OpenBlock {
    Value start;
    std::vector<Changed> changed{};
  };

  void link(Value from, Value to) {
    if (from != kNone) {
      differs_.add_rule(from, to);
    }
  }

  Value meet(Value a, Value b) {
    const Value node = differs_.add_fact();
    link(a, node);
    link(b, node);
    return node;
  }

  [[nodiscard]] Value control() const { return blocks_.empty() ? kNone : blocks_.back().start; }
  [[nodiscard]] Value array(const Instruction& access) const {
    return static_cast<Value>(kernel_.code.size()) + access.slot;
  }

  [[nodiscard]] Value without_casts(Value value) const {
    while ((kernel_[value].op == Op::kConvert || kernel_[value].op == Op::kBitcast) &&
           is_integer(kernel_[value].type)) {
      value = kernel_[value].args[0];
    }
    return value;
  }

  /// Whether it is a position over or masked to a multiple of the group's extent, or less the place in the
  /// group.
  [[nodiscard]] bool names_group(const Instruction& instruction) const {
    const Op op = instruction.op;
    if (op != Op::kDiv && op != Op::kShr && op != Op::kAnd && op != Op::kSub) {
      return false;
    }
    const Instruction& left = kernel_[without_casts(instruction.args[0])];
    const Instruction& right = kernel_[without_casts(instruction.args[1])];
    if (left.op != Op::kPosition || left.slot != kDomain) {
      return false;
    }
    if (op == Op::kSub) {
      return right.op == Op::kLocalId && right.part == left.part + (kernel_.has_tiled_groups() ? 1 : 0);
    }
    const std::uint64_t shift = op == Op::kAnd ? std::countr_zero(right.bits) : right.bits;
    const std::uint64_t divisor = op == Op::kDiv ? right.bits : std::uint64_t{1} << shift % 32;
    return aligned_ && right.op == Op::kConstant && divisor % kernel_.group_extents()[left.part] == 0;
  }

  void add(Value at) {
    const Instruction& instruction = kernel_[at];
    if (names_group(instruction)) {
      return;
    }
    for (const Value operand : instruction.operands()) {
      link(operand, at);
    }
    if (needs_whole_group(instruction.op)) {
      meetings_.emplace_back(at, control());
    }
    switch (instruction.op) {
      case Op::kPosition:
        return kernel_.group_extents()[instruction.part] > 1 ? differs_.assume(at) : void();
      case Op::kInput:
      case Op::kLocalId:
      case Op::kScatterAtomic:
      case Op::kArrayAtomic:
      case Op::kShuffle:
      case Op::kBallot:
        return differs_.assume(at);
      case Op::kLoad:
        return link(latest_[instruction.slot], at);
      case Op::kStore:
        latest_[instruction.slot] = at;
        return link(control(), at);
      case Op::kArrayLoad:
        return link(array(instruction), at);
      case Op::kArrayStore:  // A whole group sees one value at one place of a shared array.
        link(control(), at);
        return link(kernel_.arrays[instruction.slot].shared ? kNone : at, array(instruction));
      case Op::kIf:
      case Op::kLoop:
        return open_block(at);
      case Op::kElse:
      case Op::kWhile:
      case Op::kEndIf:
      case Op::kEndLoop:
        return continue_block(at);
      default:
        return;
    }
  }

  void open_block(Value at) {
    link(control(), at);
    OpenBlock& block = blocks_.emplace_back(OpenBlock{at});
    for (const std::int32_t variable : structure_.stored_in(at)) {
      if (kernel_[at].op == Op::kLoop) {
        latest_[variable] = meet(latest_[variable], kNone);
      }
      block.changed.push_back({variable, latest_[variable]});
    }
  }

  void continue_block(Value at) {
    const Op op = kernel_[at].op;
    for (Changed& changed : blocks_.back().changed) {
      Value& latest = latest_[changed.variable];
      if (op == Op::kElse) {
        std::swap(latest, changed.other);
      } else if (op == Op::kEndIf) {
        latest = meet(latest, changed.other);
      } else if (op == Op::kWhile) {
        changed.exit = latest;
      } else {
        link(std::exchange(latest, changed.exit), changed.other);
      }
    }
    if (op == Op::kWhile) {
      link(at, control());
    } else if (op != Op::kElse) {
      blocks_.pop_back();
    }
  }

  const Kernel& kernel_;
  bool aligned_;
  Structure structure_;
  Implications differs_;
  std::vector<Value> latest_;  ///< For each variable, the node of its value.
  std::vector<OpenBlock> blocks_;
  std::vector<std::pair<Value, Value>> meetings_;  ///< What needs the whole group, and its block.
};

}  // namespace

Value first_divergent_barrier(const Kernel& kernel, bool aligned) {
  if (std::ranges::none_of(kernel.code, needs_whole_group, &Instruction::op)) {
    return kNone;
  }
  return GroupDependences(kernel, aligned).first_divergent_meeting();
}

}  // namespace runnel::ir
