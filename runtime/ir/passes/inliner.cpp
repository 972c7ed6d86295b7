#include "runtime/ir/passes/inliner.hpp"

#include <algorithm>
#include <utility>

#include "runtime/ir/analysis/structure.hpp"

namespace runnel::ir {
namespace {

constexpr std::int64_t kMaxSelectCost = 24;
constexpr std::int64_t kMaxUnrolledTrips = 32;
constexpr std::int64_t kMaxUnrolledCost = 768;
/// Loops that come after this much code stay loops, however many short ones there are.
constexpr std::size_t kMaxCodeBeforeUnrolling = 200'000;

class Inliner {
 public:
  Inliner(Builder& builder, const Kernel& source, const Rewrite& rewrite)
      : b_(builder),
        source_(source),
        structure_(source),
        rewrite_(rewrite),
        values_(source.code.size(), kNone),
        first_variable_(static_cast<std::int32_t>(builder.kernel().variables.size())),
        first_array_(static_cast<std::int32_t>(builder.kernel().arrays.size())),
        first_site_(static_cast<std::int32_t>(builder.kernel().sites.size())) {}

  void run() {
    Kernel& target = b_.kernel();
    target.arrays.insert(target.arrays.end(), source_.arrays.begin(), source_.arrays.end());
    target.sites.insert(target.sites.end(), source_.sites.begin(), source_.sites.end());
    for (const Type type : source_.variables) {
      b_.store(b_.variable(type), b_.constant(type, 0));
    }
    copy(0, static_cast<Value>(source_.code.size()));
  }

 private:
  void copy(Value begin, Value end) {
    for (Value at = begin; at < end; ++at) {
      if (source_[at].op == Op::kIf) {
        copy_if(at);
        at = structure_.end(at);
      } else if (source_[at].op == Op::kLoop) {
        copy_loop(at);
        at = structure_.end(at);
      } else {
        values_[at] = copy_instruction(source_[at]);
      }
    }
  }

  Value copy_instruction(Instruction instruction) {
    for (Value& operand : instruction.args) {
      operand = operand == kNone ? kNone : values_[operand];
    }
    instruction.site += instruction.site < 0 ? 0 : first_site_;
    const Op op = instruction.op;
    if (names_variable(op)) {
      instruction.slot += first_variable_;
    } else if (names_array(op)) {
      instruction.slot += first_array_;
    } else if (rewrite_ && op != Op::kConstant) {
      if (const std::optional<Value> replacement = rewrite_(instruction)) {
        return *replacement;
      }
    }
    return b_.emit(instruction);
  }

  [[nodiscard]] std::vector<std::int32_t> stored_in(Value block) const {
    std::vector<std::int32_t> variables = structure_.stored_in(block);
    for (std::int32_t& variable : variables) {
      variable += first_variable_;
    }
    return variables;
  }

  [[nodiscard]] bool writes_parameter(Value block) const {
    return std::any_of(source_.code.begin() + block, source_.code.begin() + structure_.end(block),
                       [](const Instruction& i) { return has(i.op, kWritesParameter); });
  }

  [[nodiscard]] bool is_short_and_harmless(Value block) const {
    std::int64_t total = 0;
    for (Value at = block; at < structure_.end(block) && total <= kMaxSelectCost; ++at) {
      total += cost(source_, at, at + 1);
      const Op op = source_[at].op;
      const bool structural = names_variable(op) || op == Op::kIf || op == Op::kElse || op == Op::kEndIf;
      if (!structural && (!is_pure(op) || op == Op::kGather || op == Op::kTargetValue)) {
        return false;
      }
    }
    return total <= kMaxSelectCost;
  }

  void copy_then(Value block) { copy(block + 1, structure_.middle(block)); }
  void copy_else(Value block) { copy(structure_.middle(block) + 1, structure_.end(block)); }

  void copy_if(Value block) {
    const Value condition = values_[source_[block].args[0]];
    if (const std::optional<std::uint64_t> known = b_.constant_bits(condition)) {
      *known != 0 ? copy_then(block) : copy_else(block);
    } else if (source_[block].bits != kRareBranch && is_short_and_harmless(block)) {
      copy_as_selects(block, condition);
    } else {
      source_[block].bits == kRareBranch ? b_.begin_rare_if(condition) : b_.begin_if(condition);
      copy_then(block);
      if (structure_.middle(block) + 1 < structure_.end(block)) {
        b_.begin_else();
        copy_else(block);
      }
      b_.end_if();
    }
  }

  void copy_as_selects(Value block, Value condition) {
    const std::vector<std::int32_t> variables = stored_in(block);
    std::vector<Value> held;
    held.reserve(variables.size());
    for (const std::int32_t variable : variables) {
      held.push_back(b_.load(variable));
    }
    copy_then(block);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const Value before = std::exchange(held[i], b_.load(variables[i]));
      b_.store(variables[i], before);
    }
    copy_else(block);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      b_.store(variables[i], b_.select(condition, held[i], b_.load(variables[i])));
    }
  }

  void copy_loop(Value loop) {
    const Value test = structure_.middle(loop);
    const Value end = structure_.end(loop);
    const std::optional<TripCount> trips = structure_.trip_count(loop, kMaxUnrolledTrips);
    // A long row of copied loops can take a driver's compiler exponential time.
    if (trips && trips->exact && (trips->most <= 1 || !structure_.holds(loop, Op::kLoop)) &&
        trips->most * cost(source_, loop, end) <= kMaxUnrolledCost &&
        b_.kernel().code.size() < kMaxCodeBeforeUnrolling) {
      for (std::int64_t trip = 0; trip < trips->most; ++trip) {
        copy(loop + 1, test);
        copy(test + 1, end);
      }
      copy(loop + 1, test);
      return;
    }
    if (rewrite_ && writes_parameter(loop)) {
      b_.begin_loop();
    } else {
      b_.begin_loop(stored_in(loop));
    }
    copy(loop + 1, test);
    b_.loop_while(values_[source_[test].args[0]]);
    copy(test + 1, end);
    b_.end_loop();
  }

  Builder& b_;
  const Kernel& source_;
  Structure structure_;
  const Rewrite& rewrite_;
  std::vector<Value> values_;
  std::int32_t first_variable_;
  std::int32_t first_array_;
  std::int32_t first_site_;
};

}  // namespace

void inline_code(Builder& builder, const Kernel& source, const Rewrite& rewrite) {
  Inliner(builder, source, rewrite).run();
}

}  // namespace runnel::ir
