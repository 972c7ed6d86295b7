#include "runtime/ir/passes/settle_scatters.hpp"

#include <algorithm>
#include <utility>

#include "runtime/ir/recipes/atomics.hpp"

namespace runnel::ir {
namespace {

class ScatterSettler {
 public:
  ScatterSettler(const Kernel& source, const ScatterPlan& plan, const OldScatterValues& old_values)
      : source_(source),
        plan_(plan),
        old_values_(old_values),
        result_(source.without_code()),
        b_(result_),
        values_(source.code.size(), kNone),
        replaced_(1) {
    result_.variables = source.variables;
    result_.arrays = source.arrays;
    result_.sites = source.sites;
    for (const auto& [read, stores] : plan.forwarded) {
      for (const Value store : stores) {
        add_variables_for(store);
      }
    }
  }

  Kernel run() {
    for (Value at = 0; at < std::ssize(source_.code); ++at) {
      const Op op = source_[at].op;
      b_.set_site(source_[at].site);
      follow_blocks(op);
      if (op == Op::kScatterRead) {
        values_[at] = read(at);
      } else if (plan_.updates.contains(at)) {
        update(at);
      } else if (!plan_.idle_stores.contains(at)) {
        values_[at] = b_.emit(copied(at));
        remember(at);
      }
    }
    return std::move(result_);
  }

 private:
  /// Variables for a store that reads may have to see.
  struct LastStore {
    std::int32_t happened = 0;
    std::vector<std::int32_t> operands{};  ///< The value, then the position.
  };

  void add_variables_for(Value store) {
    if (const auto [entry, is_new] = last_stores_.try_emplace(store); is_new) {
      entry->second.happened = b_.variable(Type::kBool);
      for (const Value operand : source_[store].operands()) {
        entry->second.operands.push_back(b_.variable(source_[operand].type));
      }
    }
  }

  /// What an update gave stands for the reads before it only to the end of its block.
  void follow_blocks(Op op) {
    if (op == Op::kElse || op == Op::kEndIf || op == Op::kEndLoop) {
      for (auto& undo = replaced_.back(); !undo.empty(); undo.pop_back()) {
        values_[undo.back().first] = undo.back().second;
      }
      replaced_.pop_back();
    }
    if (op == Op::kIf || op == Op::kElse || op == Op::kLoop) {
      replaced_.emplace_back();
    }
  }

  [[nodiscard]] Instruction copied(Value at) const {
    Instruction instruction = source_[at];
    for (Value& operand : instruction.args) {
      operand = operand == kNone ? kNone : values_[operand];
    }
    return instruction;
  }

  void remember(Value store) {
    if (const auto kept = last_stores_.find(store); kept != last_stores_.end()) {
      b_.store(kept->second.happened, b_.boolean(true));
      for (std::size_t i = 0; i < kept->second.operands.size(); ++i) {
        b_.store(kept->second.operands[i], values_[source_[store].args[i]]);
      }
    }
  }

  /// At the place of `access`, which is in the result's terms.
  [[nodiscard]] Instruction atomic_at(Atomic kind, Type type, const Instruction& access, Value a,
                                      Value b) const {
    Instruction instruction{.op = Op::kScatterAtomic,
                            .type = type,
                            .args = {a, b, kNone, kNone, kNone, kNone},
                            .slot = access.slot,
                            .component = access.component,
                            .bits = static_cast<std::uint64_t>(kind)};
    std::ranges::copy(position_of(source_, access), instruction.args.begin() + 2);
    return instruction;
  }

  Value atomic(Atomic kind, Type type, const Instruction& access, Value a, Value b) {
    return b_.emit(atomic_at(kind, type, access, a, b));
  }

  Value load(Type type, const Instruction& access) {
    return atomic(Atomic::kLoad, type, access, b_.word(0), b_.word(0));
  }

  Value read(Value at) {
    const Instruction access = copied(at);
    if (plan_.live_reads.contains(at)) {
      return load(access.type, access);
    }
    Value value = b_.emit(Op::kGather, access.type, old_values_.gather_slot(access.slot), access.component,
                          access.operands());
    const auto stores = plan_.forwarded.find(at);
    if (stores == plan_.forwarded.end()) {
      return value;
    }
    for (const Value store : stores->second) {
      const LastStore& last = last_stores_.at(store);
      Value matches = b_.load(last.happened);
      for (std::int32_t axis = 0; axis < std::ssize(access.operands()); ++axis) {
        const Value edge = b_.sub(old_values_.extent(b_, access.slot, axis), b_.integer(1));
        const Value index = b_.clamp(access.args[axis], b_.integer(0), edge);
        matches = b_.both(matches, b_.equal(index, b_.load(last.operands[1 + axis])));
      }
      value = b_.select(matches, b_.load(last.operands[0]), value);
    }
    return value;
  }

  /// Makes the reads of an update `old`, and computes again all that follows from them.
  void recompute(Value store, Value old) {
    for (const Value value : plan_.updates.at(store)) {
      values_[value] = source_[value].op == Op::kScatterRead ? old : b_.emit(copied(value));
    }
  }

  /// Returns the old value; or kNone, having done nothing, if no single atomic makes this update.
  Value update_in_one_step(Value store) {
    const std::vector<Value>& computed = plan_.updates.at(store);
    const Instruction& operation = source_[source_[store].args[0]];
    const std::optional<Atomic> kind = atomic_for(operation.op);
    if (!kind || bytes_at(store) < 4) {
      return kNone;
    }
    const auto is_computed = [&](Value value) { return std::ranges::binary_search(computed, value); };
    for (int own = 0; own < (operation.op == Op::kSub ? 1 : 2); ++own) {
      const Value old = operation.args[own];
      const Value other = operation.args[1 - own];
      if (is_computed(old) && source_[old].op == Op::kScatterRead && !is_computed(other)) {
        const Value operand = operation.op == Op::kSub ? b_.op(Op::kNeg, values_[other]) : values_[other];
        return atomic(*kind, operation.type, copied(store), operand, operand);
      }
    }
    return kNone;
  }

  Value update_until_unchanged(Value store) {
    const Instruction access = copied(store);
    const Type type = b_.type_of(access.args[0]);
    const Type word = type == Type::kFloat ? Type::kUint : type;
    const Value guess = b_.bitcast(word, load(type, access));
    const auto update = [&](Value old) {
      recompute(store, b_.bitcast(type, old));
      return b_.bitcast(word, values_[source_[store].args[0]]);
    };
    const Instruction place = atomic_at(Atomic::kCompareSwap, word, access, guess, guess);
    return b_.bitcast(type, update_by_swapping(b_, place, guess, update, bytes_at(store) < 4));
  }

  void update(Value store) {
    for (const Value value : plan_.updates.at(store)) {
      replaced_.back().emplace_back(value, values_[value]);
    }
    const Value old = update_in_one_step(store);
    recompute(store, old != kNone ? old : update_until_unchanged(store));
  }

  [[nodiscard]] std::uint32_t bytes_at(Value access) const {
    return size_of(
        source_.parameters()[source_[access].slot].type.components[source_[access].component].scalar);
  }

  const Kernel& source_;
  const ScatterPlan& plan_;
  const OldScatterValues& old_values_;
  Kernel result_;
  Builder b_;
  std::vector<Value> values_;
  std::map<Value, LastStore> last_stores_;
  std::vector<std::vector<std::pair<Value, Value>>> replaced_;  ///< For each open block.
};

}  // namespace

std::optional<Atomic> atomic_for(Op op) {
  constexpr std::pair<Op, Atomic> kAtomics[] = {
      {Op::kAdd, Atomic::kAdd}, {Op::kSub, Atomic::kAdd}, {Op::kMin, Atomic::kMin}, {Op::kMax, Atomic::kMax},
      {Op::kAnd, Atomic::kAnd}, {Op::kOr, Atomic::kOr},   {Op::kXor, Atomic::kXor}};
  const auto* found = std::ranges::find(kAtomics, op, &std::pair<Op, Atomic>::first);
  return found != std::end(kAtomics) ? std::optional(found->second) : std::nullopt;
}

Kernel settle_scatters(const Kernel& kernel, const ScatterPlan& plan, const OldScatterValues& old_values) {
  return ScatterSettler(kernel, plan, old_values).run();
}

}  // namespace runnel::ir
