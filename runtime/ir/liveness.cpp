#include "runtime/ir/liveness.hpp"

#include <algorithm>
#include <utility>

#include "runtime/ir/implications.hpp"
#include "runtime/ir/structure.hpp"

namespace runnel::ir {
namespace {

/// A fact says that something is needed: an instruction, an array's contents, or the value that a variable
/// has where two paths meet.
class NeedFinder {
 public:
  explicit NeedFinder(const Kernel& kernel)
      : kernel_(kernel),
        structure_(kernel),
        needs_(kernel.code.size() + kernel.arrays.size()),
        latest_(kernel.variables.size(), needs_.add_fact()) {}

  Liveness run() {
    for (Value at = 0; at < static_cast<Value>(kernel_.code.size()); ++at) {
      visit(at);
    }
    Liveness result{needs_.solve(), {}};
    for (const Survivor& survivor : survivors_) {
      if (result.needed[survivor.value]) {
        result.outliving.emplace_back(survivor.block, survivor.variable);
      }
    }
    std::ranges::sort(result.outliving);
    result.outliving.erase(std::unique(result.outliving.begin(), result.outliving.end()),
                           result.outliving.end());
    result.needed.resize(kernel_.code.size());
    return result;
  }

 private:
  using Fact = Implications::Fact;

  /// A variable that an open block stores to.
  struct Stored {
    std::int32_t variable;
    Fact entry;  ///< Its value at the block's head.
    Fact other;  ///< Its value on the path that does not run through the rest of the block.
  };

  struct Survivor {
    Value block;
    std::int32_t variable;
    Fact value;
  };

  void visit(Value at) {
    const Instruction& instruction = kernel_[at];
    const Op op = instruction.op;
    for (const Value operand : instruction.operands()) {
      needs_.add_rule(at, operand);
    }
    if (structure_.parent(at) != kNone) {
      needs_.add_rule(at, structure_.parent(at));
    }
    if (op == Op::kLoad) {
      needs_.add_rule(at, latest_[instruction.slot]);
    } else if (op == Op::kStore) {
      latest_[instruction.slot] = at;
    } else if (op >= Op::kArrayLoad && op <= Op::kArrayAtomic) {
      const auto contents = static_cast<Fact>(kernel_.code.size()) + instruction.slot;
      if (op != Op::kArrayStore) {
        needs_.add_rule(at, contents);
      }
      if (op != Op::kArrayLoad) {
        needs_.add_rule(contents, at);
      }
    } else if (op == Op::kIf || op == Op::kLoop) {
      open_block(at);
    } else if (op >= Op::kElse && op <= Op::kEndLoop) {
      cross_marker(op, structure_.parent(at));
    } else if (has_effect(instruction)) {
      needs_.assume(at);
    }
  }

  [[nodiscard]] bool has_effect(const Instruction& instruction) const {
    if (instruction.op != Op::kDiscard) {
      return !is_pure(instruction.op) && instruction.op != Op::kShuffle && instruction.op != Op::kBallot &&
             instruction.op != Op::kScatterRead;
    }
    const Instruction& condition = kernel_[instruction.args[0]];
    return condition.op != Op::kConstant || condition.bits != 0;
  }

  Fact copy_of(Fact value) {
    const Fact copy = needs_.add_fact();
    needs_.add_rule(copy, value);
    return copy;
  }

  // A block is kept whole, markers and conditions, as soon as anything in it is.
  void open_block(Value block) {
    needs_.add_rule(block, structure_.middle(block));
    needs_.add_rule(block, structure_.end(block));
    std::vector<Stored>& all = open_.emplace_back();
    for (const std::int32_t variable : structure_.stored_in(block)) {
      Fact& value = latest_[variable];
      value = kernel_[block].op == Op::kLoop ? copy_of(value) : value;
      all.push_back({variable, value, value});
    }
  }

  void cross_marker(Op op, Value block) {
    for (Stored& stored : open_.back()) {
      Fact& value = latest_[stored.variable];
      if (op == Op::kWhile) {
        stored.other = value;
        continue;
      }
      const Fact before = value;
      value = copy_of(stored.other);
      if (op == Op::kElse) {
        stored.other = before;
      } else {
        needs_.add_rule(op == Op::kEndIf ? value : stored.entry, before);
      }
      survivors_.push_back({block, stored.variable, value});
    }
    if (op == Op::kEndIf || op == Op::kEndLoop) {
      open_.pop_back();
    }
  }

  const Kernel& kernel_;
  Structure structure_;
  Implications needs_;
  std::vector<Fact> latest_;  ///< By variable: its present value.
  std::vector<std::vector<Stored>> open_;
  std::vector<Survivor> survivors_;
};

}  // namespace

Liveness find_liveness(const Kernel& kernel) { return NeedFinder(kernel).run(); }

}  // namespace runnel::ir
