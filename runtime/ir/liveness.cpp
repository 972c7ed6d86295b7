#include "runtime/ir/liveness.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "runtime/ir/structure.hpp"

namespace runnel::ir {
namespace {

/// The variables whose present value may still be loaded, sorted.
class LiveSet {
 public:
  void insert(std::int32_t variable) {
    const auto place = std::lower_bound(items_.begin(), items_.end(), variable);
    if (place == items_.end() || *place != variable) {
      items_.insert(place, variable);
    }
  }

  /// Returns whether it was there.
  bool erase(std::int32_t variable) { return std::erase(items_, variable) > 0; }

  /// Returns whether the set grew.
  bool merge(const LiveSet& other) {
    std::vector<std::int32_t> all;
    std::set_union(items_.begin(), items_.end(), other.items_.begin(), other.items_.end(),
                   std::back_inserter(all));
    const bool grew = all.size() > items_.size();
    items_ = std::move(all);
    return grew;
  }

  [[nodiscard]] const std::vector<std::int32_t>& items() const { return items_; }

 private:
  std::vector<std::int32_t> items_;
};

/// Sweeps backwards until nothing more turns out to be needed.
class NeedFinder {
 public:
  explicit NeedFinder(const Kernel& kernel)
      : kernel_(kernel), structure_(kernel), needed_(kernel.code.size()), array_read_(kernel.arrays.size()) {}

  Liveness run() {
    while (std::exchange(unsettled_, false)) {
      live_ = {};
      for (auto at = static_cast<Value>(kernel_.code.size()) - 1; at >= 0; --at) {
        visit(at);
      }
    }
    return {std::move(needed_), std::move(outliving_)};
  }

 private:
  /// A block is kept whole, markers and conditions, as soon as anything in it is.
  void need(Value at) {
    needed_[at] = true;
    for (Value block = structure_.parent(at); block != kNone && !needed_[block];
         block = structure_.parent(block)) {
      needed_[block] = needed_[structure_.middle(block)] = needed_[structure_.end(block)] = true;
      unsettled_ = unsettled_ || kernel_[block].op == Op::kLoop;
    }
  }

  void visit(Value at) {
    const Instruction& instruction = kernel_[at];
    if (instruction.op >= Op::kIf && instruction.op <= Op::kEndLoop) {
      cross_marker(at);
    } else if (has_needed_effect(instruction)) {
      need(at);
    }
    if (!needed_[at]) {
      return;
    }
    for (const Value operand : instruction.operands()) {
      need(operand);
    }
    if (instruction.op == Op::kLoad) {
      live_.insert(instruction.slot);
    } else if ((instruction.op == Op::kArrayLoad || instruction.op == Op::kArrayAtomic) &&
               !array_read_[instruction.slot]) {
      array_read_[instruction.slot] = true;
      unsettled_ = true;
    }
  }

  bool has_needed_effect(const Instruction& instruction) {
    switch (instruction.op) {
      case Op::kStore:
        return live_.erase(instruction.slot);
      case Op::kArrayStore:
      case Op::kArrayAtomic:
        return array_read_[instruction.slot];
      case Op::kLoad:
      case Op::kArrayLoad:
        return false;
      case Op::kDiscard:
        return kernel_[instruction.args[0]].op != Op::kConstant || kernel_[instruction.args[0]].bits != 0;
      default:
        return !is_pure(instruction.op);
    }
  }

  void cross_marker(Value at) {
    const Op op = kernel_[at].op;
    if (op == Op::kEndIf || op == Op::kEndLoop) {
      outliving_[structure_.parent(at)] = live_.items();
    } else if (op == Op::kElse) {
      LiveSet either = live_;
      either.merge(other_paths_.back());
      outliving_[structure_.parent(at)] = either.items();
    }
    switch (op) {
      case Op::kEndIf:
        other_paths_.push_back(live_);
        break;
      case Op::kElse:
        std::swap(live_, other_paths_.back());
        break;
      case Op::kEndLoop:
        other_paths_.push_back(std::exchange(live_, at_loop_head_[structure_.parent(at)]));
        break;
      case Op::kLoop:
        unsettled_ = at_loop_head_[at].merge(live_) || unsettled_;
        break;
      default:  // kIf and kWhile, where two paths part.
        live_.merge(other_paths_.back());
        other_paths_.pop_back();
    }
  }

  const Kernel& kernel_;
  Structure structure_;
  std::vector<bool> needed_;
  std::vector<bool> array_read_;
  LiveSet live_;
  std::vector<LiveSet> other_paths_;
  std::unordered_map<Value, LiveSet> at_loop_head_;
  std::unordered_map<Value, std::vector<std::int32_t>> outliving_;
  bool unsettled_ = true;
};

}  // namespace

Liveness find_liveness(const Kernel& kernel) { return NeedFinder(kernel).run(); }

}  // namespace runnel::ir
