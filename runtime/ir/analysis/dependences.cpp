#include "runtime/ir/analysis/dependences.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/ir/analysis/implications.hpp"
#include "runtime/ir/analysis/structure.hpp"

namespace runnel::ir {
namespace {

class DependenceFinder {
 public:
  DependenceFinder(const Kernel& kernel, Barriers barriers)
      : kernel_(kernel),
        structure_(kernel),
        follows_barriers_(barriers == Barriers::kFollow),
        result_{static_cast<Node>(kernel.code.size() + kernel.arrays.size())},
        latest_(kernel.variables.size(), result_.nodes++) {}

  Dependences run() {
    for (Value at = 0; at < std::ssize(kernel_.code); ++at) {
      visit(at);
    }
    return std::move(result_);
  }

 private:
  using Node = Dependences::Node;

  /// A variable that an open block may change.
  struct Changed {
    std::int32_t variable;
    Node entry;  ///< Its value at the block's head.
    Node other;  ///< Its value on the path that does not run through the rest of the block.
  };

  void depend(Node user, Node source) { result_.edges.push_back({user, source}); }

  Node copy_of(Node value) {
    depend(result_.nodes, value);
    return result_.nodes++;
  }

  void visit(Value at) {
    const Instruction& instruction = kernel_[at];
    const Op op = instruction.op;
    for (const Value operand : instruction.operands()) {
      depend(at, operand);
    }
    if (structure_.parent(at) != kNone) {
      depend(at, structure_.parent(at));
    }
    if (op == Op::kLoad) {
      depend(at, latest_[instruction.slot]);
    } else if (op == Op::kStore) {
      latest_[instruction.slot] = at;
    } else if (names_array(op)) {
      const auto contents = static_cast<Node>(kernel_.code.size()) + instruction.slot;
      if (op != Op::kArrayStore) {
        depend(at, contents);
      }
      if (op != Op::kArrayLoad) {
        depend(contents, at);
      }
    } else if (op == Op::kIf || op == Op::kLoop) {
      open_block(at);
    } else if (has(op, kMarker)) {
      cross_marker(op, structure_.parent(at));
    } else if (op == Op::kBarrier && follows_barriers_) {
      for (std::int32_t variable = 0; variable < std::ssize(latest_); ++variable) {
        result_.crossings.push_back({at, variable, latest_[variable] = copy_of(latest_[variable])});
      }
    }
  }

  // A block is kept whole, markers and conditions, as soon as anything in it is.
  void open_block(Value block) {
    depend(block, structure_.middle(block));
    depend(block, structure_.end(block));
    std::vector<std::int32_t> variables = structure_.stored_in(block);
    if (follows_barriers_ && structure_.holds(block, Op::kBarrier)) {
      variables.resize(latest_.size());
      std::iota(variables.begin(), variables.end(), 0);
    }
    std::vector<Changed>& all = open_.emplace_back();
    for (const std::int32_t variable : variables) {
      Node& value = latest_[variable];
      value = kernel_[block].op == Op::kLoop ? copy_of(value) : value;
      all.push_back({variable, value, value});
    }
  }

  void cross_marker(Op op, Value block) {
    for (Changed& changed : open_.back()) {
      Node& value = latest_[changed.variable];
      if (op == Op::kWhile) {
        changed.other = value;
        continue;
      }
      const Node before = std::exchange(value, copy_of(changed.other));
      if (op == Op::kElse) {
        changed.other = before;
      } else {
        depend(op == Op::kEndIf ? value : changed.entry, before);
      }
      result_.crossings.push_back({block, changed.variable, value});
    }
    if (op == Op::kEndIf || op == Op::kEndLoop) {
      open_.pop_back();
    }
  }

  const Kernel& kernel_;
  Structure structure_;
  bool follows_barriers_;
  Dependences result_;
  std::vector<Node> latest_;  ///< By variable: its present value.
  std::vector<std::vector<Changed>> open_;
};

bool has_effect(const Kernel& kernel, const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::kDiscard) {
    const Instruction& condition = kernel[instruction.args[0]];
    return condition.op != Op::kConstant || condition.bits != 0;
  }
  return !is_pure(op) && !has(op, kRemovable) && !has(op, kMarker) && !names_variable(op) && !names_array(op);
}

}  // namespace

Dependences find_dependences(const Kernel& kernel, Barriers barriers) {
  return DependenceFinder(kernel, barriers).run();
}

bool Liveness::is_live_across(Value block_or_barrier, std::int32_t variable) const {
  return std::ranges::binary_search(crossings, std::pair(block_or_barrier, variable));
}

Liveness find_liveness(const Kernel& kernel, Barriers barriers) {
  const Dependences dependences = find_dependences(kernel, barriers);
  Implications needs(dependences.nodes);
  for (const auto& [user, source] : dependences.edges) {
    needs.add_rule(user, source);
  }
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    if (has_effect(kernel, kernel[at])) {
      needs.assume(at);
    }
  }
  Liveness result{needs.solve(), {}};
  for (const auto& [at, variable, value] : dependences.crossings) {
    if (result.needed[value]) {
      result.crossings.emplace_back(at, variable);
    }
  }
  std::ranges::sort(result.crossings);
  result.needed.resize(kernel.code.size());
  return result;
}

}  // namespace runnel::ir
