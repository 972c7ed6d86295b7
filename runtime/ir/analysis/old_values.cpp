#include "runtime/ir/analysis/old_values.hpp"

#include <set>
#include <utility>

#include "runtime/ir/analysis/structure.hpp"

namespace runnel::ir {
namespace {

/// Follows one component's old value through variables and selects, in the order of the code.
class OldValueTrail {
 public:
  OldValueTrail(const Kernel& kernel, const Structure& structure, const Instruction& read)
      : kernel_(kernel), structure_(structure), read_(read) {}

  bool is_used() {
    Holders holders;
    follow(0, static_cast<Value>(kernel_.code.size()), holders);
    return used_;
  }

 private:
  /// The variables that may hold it.
  using Holders = std::set<std::int32_t>;

  void follow(Value begin, Value end, Holders& holders) {
    for (Value at = begin; at < end && !used_; ++at) {
      step(at, holders);
      if (kernel_[at].op == Op::kIf) {
        Holders other = holders;
        follow(at + 1, structure_.middle(at), holders);
        follow(structure_.middle(at), structure_.end(at), other);
        holders.merge(other);
        at = structure_.end(at);
      } else if (kernel_[at].op == Op::kLoop) {
        for (std::size_t known = SIZE_MAX; std::exchange(known, holders.size()) != holders.size();) {
          Holders after = holders;
          follow(at + 1, structure_.middle(at), after);
          holders.insert(after.begin(), after.end());
          follow(structure_.middle(at), structure_.end(at), after);
          holders.merge(after);
        }
        at = structure_.end(at);
      }
    }
  }

  void step(Value at, Holders& holders) {
    const Instruction& instruction = kernel_[at];
    const bool own_component = instruction.slot == read_.slot && instruction.component == read_.component;
    const auto carries = [&](int operand) { return carriers_.contains(instruction.args[operand]); };
    if (instruction.op == Op::kStore) {
      carries(0) ? void(holders.insert(instruction.slot)) : void(holders.erase(instruction.slot));
    } else if ((instruction.op == Op::kInput && own_component) ||
               (instruction.op == Op::kLoad && holders.contains(instruction.slot)) ||
               (instruction.op == Op::kSelect && !carries(0) && (carries(1) || carries(2)))) {
      carriers_.insert(at);
    } else if (instruction.op != Op::kOutput || !own_component) {
      for (const Value operand : instruction.operands()) {
        used_ = used_ || carriers_.contains(operand);
      }
    }
  }

  const Kernel& kernel_;
  const Structure& structure_;
  const Instruction& read_;
  std::set<Value> carriers_;
  bool used_ = false;
};

}  // namespace

bool uses_old_values(const Kernel& kernel, std::int32_t slot) {
  if (!kernel.contains(Op::kInput, slot)) {
    return kernel.contains(Op::kScatterRead, slot) || kernel.contains(Op::kScatterAtomic, slot);
  }
  const Structure structure(kernel);
  for (const Instruction& read : kernel.code) {
    if (read.op == Op::kInput && read.slot == slot && OldValueTrail(kernel, structure, read).is_used()) {
      return true;
    }
  }
  return false;
}

}  // namespace runnel::ir
