#include "runtime/ir/analysis/scatter_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "runtime/ir/analysis/ownership.hpp"
#include "runtime/ir/analysis/structure.hpp"
#include "runtime/ir/fold.hpp"

namespace runnel::ir {
namespace {

/// Each read is compared with each write, so an array whose places may be shared can have only this many
/// pairs.
constexpr std::size_t kMostComparedPairs = 1 << 20;

constexpr std::string_view kWaiver =
    "; if no two elements ever touch the same place, put [unchecked] before the kernel";

/// For each instruction, the first one that is certain to give the same value on the same trip of any loop.
std::vector<Value> number_values(const Kernel& kernel) {
  using Computation = std::tuple<Op, Type, std::array<Value, kMaxOperands>, int, int, std::uint64_t, Value>;
  std::map<Computation, Value> first;
  std::map<std::pair<bool, std::int32_t>, Value> last_write;  // Of each local array, and each scatter array.
  Value last_fence = kNone;
  std::vector<Value> numbers(kernel.code.size());
  for (Value at = 0; at < std::ssize(numbers); ++at) {
    Instruction instruction = kernel[at];
    const Op op = instruction.op;
    numbers[at] = at;
    if (op == Op::kArrayStore || op == Op::kArrayAtomic || op == Op::kScatter || op == Op::kScatterAtomic) {
      last_write[{op == Op::kScatter || op == Op::kScatterAtomic, instruction.slot}] = at;
    } else if (op == Op::kLoop || op == Op::kBarrier || op == Op::kSubgroupBarrier) {
      last_fence = at;
    } else if (is_pure(op) || op == Op::kArrayLoad || op == Op::kScatterRead) {
      for (Value& operand : instruction.args) {
        operand = operand == kNone ? kNone : numbers[operand];
      }
      const Value since =
          is_pure(op) ? kNone : std::max(last_fence, last_write[{op == Op::kScatterRead, instruction.slot}]);
      const Computation computation{
          op,   instruction.type, instruction.args, instruction.slot, instruction.component, instruction.bits,
          since};
      numbers[at] = first.try_emplace(computation, at).first->second;
    }
  }
  return numbers;
}

/// What the planners of all arrays ask about the order of instructions and the flow of values.
struct Flow {
  explicit Flow(const Kernel& code)
      : kernel(code),
        structure(code),
        numbers(number_values(code)),
        users(code.code.size()),
        stored_values(code.variables.size()) {
    for (Value at = 0; at < std::ssize(code.code); ++at) {
      const Instruction& instruction = code[at];
      for (const Value operand : instruction.operands()) {
        users[operand].push_back(at);
      }
      if (instruction.op == Op::kLoad || instruction.op == Op::kArrayLoad) {
        loads[{instruction.op == Op::kArrayLoad, instruction.slot}].push_back(at);
      } else if (instruction.op == Op::kStore) {
        stored_values[instruction.slot].push_back(instruction.args[0]);
      } else if (instruction.op == Op::kBarrier) {
        barriers.push_back(at);
      }
    }
  }

  [[nodiscard]] Value loop_around(Value at, bool outermost) const {
    Value found = kNone;
    for (Value block = structure.parent(at); block != kNone; block = structure.parent(block)) {
      found = kernel[block].op == Op::kLoop && (outermost || found == kNone) ? block : found;
    }
    return found;
  }

  [[nodiscard]] bool share_a_loop(Value a, Value b) const {
    return loop_around(a, true) != kNone && loop_around(a, true) == loop_around(b, true);
  }

  /// Whether `later` is reached only by way of `earlier`, which also makes the value of that visible there.
  [[nodiscard]] bool dominates(Value earlier, Value later) const {
    const Value block = structure.parent(earlier);
    if (block == kNone || earlier >= later) {
      return earlier < later;
    }
    const bool in_first_arm = kernel[block].op == Op::kIf && earlier < structure.middle(block);
    return later < (in_first_arm ? structure.middle(block) : structure.end(block));
  }

  /// Whether one trip of the loops around both can run `earlier` and then `later`.
  [[nodiscard]] bool leads_to(Value earlier, Value later) const {
    for (Value block = structure.parent(earlier); block != kNone; block = structure.parent(block)) {
      if (kernel[block].op == Op::kIf && earlier < structure.middle(block) &&
          later > structure.middle(block) && later < structure.end(block)) {
        return false;
      }
    }
    return earlier < later;
  }

  [[nodiscard]] bool may_precede(Value a, Value b) const { return leads_to(a, b) || share_a_loop(a, b); }

  [[nodiscard]] bool is_invariant(Value value, Value loop) const {
    const auto is_given = [&](Value operand) {
      return operand < loop || kernel[operand].op == Op::kPosition || kernel[operand].op == Op::kInput;
    };
    return follows_from(kernel, value, is_given);
  }

  [[nodiscard]] bool same_place(Value a, Value b) const {
    return std::ranges::equal(
        position_of(kernel, kernel[a]), position_of(kernel, kernel[b]), [&](Value x, Value y) {
          return numbers[whole_number_under(kernel, x)] == numbers[whole_number_under(kernel, y)];
        });
  }

  /// The data that an access's position is computed from. Variables are below kNone. For a store, what is
  /// stored in those variables counts too, as `i` does in `if (g[i] == 0) found = i;`.
  [[nodiscard]] std::set<Value> sources_of_position(Value access) const {
    std::vector<Value> pending;
    std::set<Value> seen;
    const auto visit = [&](std::span<const Value> values) {
      std::ranges::copy_if(values, std::back_inserter(pending),
                           [&](Value value) { return seen.insert(value).second; });
    };
    visit(position_of(kernel, kernel[access]));
    std::set<Value> sources;
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      const Instruction& step = kernel[value];
      if (is_arithmetic(step.op)) {
        visit(step.operands());
      } else if (step.op == Op::kLoad) {
        if (sources.insert(kNone - 1 - step.slot).second && kernel[access].op == Op::kScatter) {
          visit(stored_values[step.slot]);
        }
      } else if (step.op != Op::kConstant && step.op != Op::kUniform && step.op != Op::kExtent) {
        sources.insert(numbers[value]);
      }
    }
    return sources;
  }

  /// Whether a read looks like one of the place of a store: as with `g[c]` and `g[min(c, 9)]`, or `g[0]` and
  /// `g[c ? 0 : 1]`.
  [[nodiscard]] bool resembles(Value read, Value store) const {
    const std::set<Value> sources = sources_of_position(read);
    const Instruction& index = kernel[position_of(kernel, kernel[store]).front()];
    const bool is_an_arm =
        index.op == Op::kSelect &&
        std::ranges::count(index.operands(), position_of(kernel, kernel[read]).front()) > 0;
    return may_overlap(read, store) &&
           (sources.empty() ? is_an_arm : std::ranges::includes(sources_of_position(store), sources));
  }

  /// False if they name different components, or an index of one is always that of the other plus a constant.
  [[nodiscard]] bool may_overlap(Value a, Value b) const {
    const std::span<const Value> first = position_of(kernel, kernel[a]);
    const std::span<const Value> second = position_of(kernel, kernel[b]);
    for (std::size_t axis = 0; axis < first.size(); ++axis) {
      const Offset x = split_offset(kernel, first[axis]);
      const Offset y = split_offset(kernel, second[axis]);
      if (x.constant == y.constant || (x.base == kNone) != (y.base == kNone)) {
        continue;
      }
      if (x.base == kNone || (numbers[x.base] == numbers[y.base] &&
                              (!share_a_loop(a, b) || is_invariant(x.base, loop_around(a, true))))) {
        return false;
      }
    }
    return kernel[a].component == kernel[b].component;
  }

  /// `values`, and what pure operations before `end` make of them.
  [[nodiscard]] std::set<Value> computed_from(const std::vector<Value>& values, Value end) const {
    std::set<Value> found(values.begin(), values.end());
    for (const Value value : found) {  // Users come later, so the walk gets to them.
      for (const Value user : users[value]) {
        if (user < end && is_pure(kernel[user].op)) {
          found.insert(user);
        }
      }
    }
    return found;
  }

  /// What may be computed from any of `values`, also by way of variables and local arrays.
  [[nodiscard]] std::set<Value> reached_from(std::vector<Value> values) const {
    std::set<Value> seen(values.begin(), values.end());
    const auto visit = [&](Value value) {
      if (seen.insert(value).second) {
        values.push_back(value);
      }
    };
    while (!values.empty()) {
      const Value value = values.back();
      values.pop_back();
      for (const Value user : users[value]) {
        const Instruction& use = kernel[user];
        const auto stored = loads.find({use.op == Op::kArrayStore, use.slot});
        if (is_pure(use.op)) {
          visit(user);
        } else if ((use.op == Op::kStore || use.op == Op::kArrayStore) && stored != loads.end()) {
          std::ranges::for_each(stored->second, visit);
        }
      }
    }
    return seen;
  }

  [[nodiscard]] bool reaches(std::vector<Value> values, Value target) const {
    return reached_from(std::move(values)).contains(target);
  }

  const Kernel& kernel;
  Structure structure;
  std::vector<Value> numbers;
  std::vector<std::vector<Value>> users;
  std::vector<std::vector<Value>> stored_values;                      ///< By variable.
  std::map<std::pair<bool, std::int32_t>, std::vector<Value>> loads;  ///< Of each variable, and each array.
  std::vector<Value> barriers;
};

class ArrayPlanner {
 public:
  ArrayPlanner(const Flow& flow, std::int32_t slot) : flow_(flow), kernel_(flow.kernel), slot_(slot) {
    for (Value at = 0; at < std::ssize(kernel_.code); ++at) {
      const Op op = kernel_[at].op;
      if (kernel_[at].slot == slot &&
          (op == Op::kScatterRead || op == Op::kScatter || op == Op::kScatterAtomic)) {
        (op == Op::kScatterRead ? reads_ : writes_).push_back(at);
      }
    }
  }

  ScatterPlan run(AxisSet axes) {
    const Ownership ownership(kernel_, axes, writes_);
    std::vector<Value> shared_reads;
    std::ranges::copy_if(reads_, std::back_inserter(shared_reads),
                         [&](Value read) { return !ownership.owns(kernel_[read]); });
    if (shared_reads.size() * writes_.size() > kMostComparedPairs) {
      object(shared_reads.front(), "is read and written too often to tell which reads follow which writes",
             "use loops in place of repeated code");
    }
    for (const Value write : writes_) {
      if (!plan_.objection && !ownership.is_exclusive() && kernel_[write].op == Op::kScatter) {
        plan_store(write);
      }
    }
    for (const Value read : shared_reads) {
      if (!plan_.objection && !absorbed_.contains(read)) {
        plan_shared_read(read);
      }
    }
    if (plan_.objection && kernel_.checks != Checks::kWaived) {
      return {.objection = std::move(plan_.objection)};
    }
    if (plan_.objection) {
      plan_ = {};
      shared_reads.clear();
    }
    for (const Value read : reads_) {
      if (!std::ranges::binary_search(shared_reads, read) && follows_a_write(read)) {
        plan_.live_reads.insert(read);
      }
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] const std::string& name() const { return kernel_.parameters()[slot_].name; }

  void object(Value at, std::string_view problem, std::string_view remedy) {
    if (!plan_.objection) {
      plan_.objection = {at, fmt::format("'{}' {}", name(), problem), fmt::format("{}{}", remedy, kWaiver)};
    }
  }

  [[nodiscard]] bool follows_a_write(Value read) const {
    const auto next = std::ranges::lower_bound(writes_, read);
    return next != writes_.begin() || (next != writes_.end() && flow_.share_a_loop(read, *next));
  }

  [[nodiscard]] bool same_number(Value a, Value b) const {
    return kernel_[a].component == kernel_[b].component && flow_.same_place(a, b);
  }

  /// The last write before `store`, on the same trip of a loop, for which `counts` holds; or kNone.
  template <typename Counts>
  [[nodiscard]] Value last_write(Value store, Counts counts) const {
    const auto found = std::find_if(writes_.rbegin(), writes_.rend(), [&](Value write) {
      return write < store && counts(write) && flow_.leads_to(write, store);
    });
    return found == writes_.rend() ? kNone : *found;
  }

  void plan_store(Value store) {
    const Value stored = kernel_[store].args[0];
    const Value previous = last_write(store, [&](Value write) { return same_number(write, store); });
    std::vector<Value> fresh;
    std::vector<Value> all;
    for (const Value read : reads_) {
      if (same_number(read, store) && flow_.may_precede(read, store)) {
        all.push_back(read);
        if (read > previous && read > flow_.loop_around(store, false) && read < store) {
          fresh.push_back(read);
        }
      }
    }
    const std::set<Value> computed = flow_.computed_from(fresh, store);
    if (flow_.reaches(reads_of_replaced_neighbours(store), stored)) {
      object(store,
             "has components, or halves of a long, that are updated from each other, which cannot be one "
             "atomic step",
             "update each component from itself alone, and a long with += or an atomic function");
    } else if (std::ranges::count(fresh, stored) > 0) {
      if (last_write(store, [&](Value write) { return flow_.may_overlap(write, store); }) < stored) {
        plan_.idle_stores.insert(store);
      }
    } else if (computed.contains(stored)) {
      plan_update(store, fresh, computed);
    } else if (flow_.reaches(all, stored)) {
      object(store, "is read and later stored back, so updates by other elements in between would be lost",
             fmt::format("update it in one statement, as in {}[i] += amount", name()));
    } else if (is_guarded_by_comparison(store, all)) {
      object(store, "is compared and then stored, so a better value from another element could be lost",
             fmt::format("write {0}[i] = max({0}[i], value), or the same with min", name()));
    } else if (kernel_[stored].op != Op::kScatterRead && flow_.reaches(lookalike_reads(store), stored)) {
      object(store,
             "is read and stored at places that may be the same, so updates by other elements would be lost",
             "give both accesses one index and one component, or pass the stream as a gather array too for "
             "its old values");
    } else if (is_claim(store)) {
      object(
          store, "is tested and then stored, so several elements could each take the same place",
          fmt::format("claim it with atomicExchange({0}[i], value) or atomicCompareSwap({0}[i], free, value)",
                      name()));
    }
  }

  [[nodiscard]] std::vector<Value> lookalike_reads(Value store) const {
    std::vector<Value> found;
    std::ranges::copy_if(reads_, std::back_inserter(found), [&](Value read) {
      return flow_.may_precede(read, store) && flow_.resembles(read, store);
    });
    return found;
  }

  /// Whether a test of the store's place decides something that must happen only once, as in
  /// `if (!seen[c]) { seen[c] = 1; n[0]++; }`, or is a search for a free place.
  [[nodiscard]] bool is_claim(Value store) const {
    const std::vector<Value> reads = lookalike_reads(store);
    const std::set<Value> sources = flow_.sources_of_position(store);
    const Structure& structure = flow_.structure;
    const auto moves_place = [&](Value block) {
      return structure.end(block) < store &&
             std::ranges::any_of(structure.stored_in(block), [&](std::int32_t variable) {
               return sources.contains(kNone - 1 - variable);
             });
    };
    const std::set<Value> tested = flow_.reached_from(reads);
    std::vector<Value> picks;  // As in `found = g[i] == 0 ? i : found`.
    for (Value at = 0; !reads.empty() && at < store; ++at) {
      const Op op = kernel_[at].op;
      const auto is_in_loop = [&] { return flow_.loop_around(at, false) != kNone; };
      if (op == Op::kSelect && tested.contains(kernel_[at].args[0]) && is_in_loop()) {
        picks.push_back(at);
      } else if ((op == Op::kLoop || op == Op::kIf) && tested.contains(structure.condition(at))) {
        const bool searches = (op == Op::kLoop || is_in_loop()) && moves_place(at);
        if (searches || (op == Op::kIf && structure.end(at) > store && has_unrepeatable_effect(at))) {
          return true;
        }
      }
    }
    const std::set<Value> picked = flow_.reached_from(picks);
    return std::ranges::any_of(position_of(kernel_, kernel_[store]),
                               [&](Value index) { return picked.contains(index); });
  }

  [[nodiscard]] bool has_unrepeatable_effect(Value block) const {
    return std::any_of(
        kernel_.code.begin() + block, kernel_.code.begin() + flow_.structure.end(block),
        [&](const Instruction& effect) {
          const auto is_old_value = [&](Value operand) {
            return kernel_[operand].op == Op::kScatterRead && kernel_[operand].slot == effect.slot &&
                   std::ranges::equal(position_of(kernel_, kernel_[operand]), position_of(kernel_, effect));
          };
          const bool updates = effect.op == Op::kScatter &&
                               std::ranges::any_of(kernel_[effect.args[0]].operands(), is_old_value);
          return updates || effect.op == Op::kScatterAtomic || effect.op == Op::kPush;
        });
  }

  /// The reads of other components at a store's place whose values are then overwritten.
  [[nodiscard]] std::vector<Value> reads_of_replaced_neighbours(Value store) const {
    std::vector<Value> found;
    std::ranges::copy_if(reads_, std::back_inserter(found), [&](Value read) {
      const auto replaces = [&](Value write) {
        return read < write && same_number(read, write) && kernel_[write].args[0] != read;
      };
      return kernel_[read].component != kernel_[store].component && flow_.same_place(read, store) &&
             std::ranges::any_of(writes_, replaces);
    });
    return found;
  }

  /// As in `if (v > g[i]) g[i] = v;`.
  [[nodiscard]] bool is_guarded_by_comparison(Value store, const std::vector<Value>& reads) const {
    for (const Value read : reads) {
      for (const Value user : flow_.users[read]) {
        const Instruction& test = kernel_[user];
        if ((test.op != Op::kLt && test.op != Op::kLe) || user > store) {
          continue;
        }
        const Value other = test.args[0] == read ? test.args[1] : test.args[0];
        if (flow_.numbers[other] == flow_.numbers[kernel_[store].args[0]] &&
            !follows_from(kernel_, other, [](Value) { return false; })) {
          return true;
        }
      }
    }
    return false;
  }

  void plan_update(Value store, const std::vector<Value>& reads, const std::set<Value>& computed) {
    bool old_value_is_used = false;
    for (const Value value : computed) {
      for (const Value user : flow_.users[value]) {
        if (user == store || computed.contains(user) || flow_.dominates(store, user)) {
          continue;
        }
        old_value_is_used = true;
        if (user < store) {
          check_early_use(store, user, computed);
        }
      }
    }
    std::ranges::copy_if(computed, std::back_inserter(plan_.updates[store]),
                         [&](Value value) { return flow_.dominates(value, store); });
    if (!old_value_is_used) {
      absorbed_.insert(reads.begin(), reads.end());
    }
  }

  /// Only the update itself learns the present value. An earlier store to another place may do with the old
  /// one.
  void check_early_use(Value store, Value user, const std::set<Value>& computed) {
    const Instruction& use = kernel_[user];
    const bool is_only_stored = use.op == Op::kScatter && use.slot == slot_ &&
                                std::ranges::none_of(position_of(kernel_, use),
                                                     [&](Value index) { return computed.contains(index); });
    if (!is_only_stored) {
      object(store, "is updated after its value has been used, and other elements may change it in between",
             fmt::format("use what the update gives, as in old = {}[i]++", name()));
    }
  }

  [[nodiscard]] bool has_barrier_between(Value write, Value read) const {
    return std::ranges::any_of(flow_.barriers, [&](Value barrier) {
      return flow_.may_precede(write, barrier) && flow_.may_precede(barrier, read);
    });
  }

  void plan_shared_read(Value read) {
    std::vector<Value> stores;
    int in_loops = 0;
    for (const Value write : writes_) {
      if (kernel_[write].component != kernel_[read].component || plan_.idle_stores.contains(write) ||
          !flow_.may_precede(write, read)) {
        continue;
      }
      if (has_barrier_between(write, read)) {
        return object(read, "is read after a syncGroup(), which shows the group only its shared memory",
                      "pass the values through a shared array");
      }
      if (!flow_.may_overlap(write, read)) {
        continue;
      }
      if (kernel_[write].op == Op::kScatterAtomic || plan_.updates.contains(write)) {
        return object(
            read, "is read after an atomic update that may be of the same place",
            "use what the update gives, or pass the stream as a gather array too for its old values");
      }
      const Value loop = flow_.loop_around(write, true);
      const auto stays = [&](Value index) { return flow_.is_invariant(index, loop); };
      if (loop != kNone &&
          (++in_loops > 1 || !std::ranges::all_of(position_of(kernel_, kernel_[write]), stays))) {
        return object(read,
                      "is read where a loop may have written it, and other elements may write there too",
                      "work in a local array, or pass the stream as a gather array too for its old values");
      }
      stores.push_back(write);
    }
    if (!stores.empty()) {
      plan_.forwarded[read] = std::move(stores);
    }
  }

  const Flow& flow_;
  const Kernel& kernel_;
  std::int32_t slot_;
  std::vector<Value> reads_;
  std::vector<Value> writes_;
  std::set<Value> absorbed_;  ///< Reads whose every use gets its value from an update.
  ScatterPlan plan_;
};

}  // namespace

std::span<const Value> position_of(const Kernel& kernel, const Instruction& access) {
  return access.operands().last(kernel.parameters()[access.slot].rank);
}

AxisSet evident_axes(const Kernel& kernel) {
  AxisSet axes;
  for (const Instruction& instruction : kernel.code) {
    if (instruction.op == Op::kPosition) {
      axes.set(instruction.component);
    }
  }
  if (axes.none() && kernel.contains(Op::kInput)) {
    axes.set(0);
  }
  return axes;
}

ScatterPlan plan_scatters(const Kernel& kernel, AxisSet axes) {
  std::set<std::int32_t> slots;
  for (const Instruction& instruction : kernel.code) {
    if (instruction.op == Op::kScatterRead) {
      slots.insert(instruction.slot);
    }
  }
  ScatterPlan all;
  if (slots.empty()) {
    return all;
  }
  const Flow flow(kernel);
  for (const std::int32_t slot : slots) {
    ScatterPlan plan = ArrayPlanner(flow, slot).run(axes);
    all.live_reads.merge(plan.live_reads);
    all.forwarded.merge(plan.forwarded);
    all.updates.merge(plan.updates);
    all.idle_stores.merge(plan.idle_stores);
    if (!all.objection) {
      all.objection = std::move(plan.objection);
    }
  }
  return all;
}

}  // namespace runnel::ir
