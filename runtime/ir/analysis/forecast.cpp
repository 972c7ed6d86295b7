#include "runtime/ir/analysis/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "runtime/ir/analysis/structure.hpp"

namespace runnel::ir {
namespace {

/// A loop that only the end of its counter's type would stop counts as unknown.
constexpr double kMostForeseenTrips = 0x1p30;
/// For loops that Structure can follow step by step, such as those that double their counter.
constexpr std::int64_t kMostFollowedTrips = 64;
constexpr int kStepDepth = 6;
/// As ir::cost counts a gather.
constexpr double kStreamAccessCost = 12;

double work_at(const Kernel& kernel, Value at) {
  return has(kernel[at].op, kMovesData) ? kStreamAccessCost : static_cast<double>(cost(kernel, at, at + 1));
}

class Forecaster {
 public:
  /// A proof knows nothing of floats, which devices round differently. An estimate follows them, and takes
  /// every step that a loop's counter may take.
  enum class Aim : std::uint8_t { kProof, kEstimate };

  Forecaster(const Kernel& kernel, std::span<const std::uint64_t> constants, const RangeBox& positions,
             Aim aim)
      : kernel_(kernel),
        structure_(kernel),
        constants_(constants),
        positions_(positions),
        aim_(aim),
        values_(kernel.code.size()),
        variables_(kernel.variables.size()),
        indices_(kernel.parameters().size()) {}

  /// Returns the work.
  double run() { return run(0, static_cast<Value>(kernel_.code.size())); }
  [[nodiscard]] const std::vector<std::optional<RangeBox>>& indices() const { return indices_; }
  [[nodiscard]] const std::vector<Range>& values() const { return values_; }

 private:
  /// A variable to which each trip of a loop adds something in `step`.
  struct Counter {
    std::int32_t variable;
    Range start;
    Range step;

    [[nodiscard]] Range after(double trips) const {
      return trips == 0 ? start : Range{start.low + trips * step.low, start.high + trips * step.high};
    }
  };

  double run(Value begin, Value end) {
    double work = 0;
    for (Value at = begin; at < end; ++at) {
      const Op op = kernel_[at].op;
      if (op == Op::kIf || op == Op::kLoop) {
        work += op == Op::kIf ? run_if(at) : run_loop(at);
        at = structure_.end(at);
      } else {
        execute(at);
        work += work_at(kernel_, at);
      }
    }
    return work;
  }

  void execute(Value at) {
    const Instruction& instruction = kernel_[at];
    const std::span<const Value> operands = instruction.operands();
    const Op op = instruction.op;
    if (op == Op::kStore) {
      variables_[instruction.slot] = values_[operands[0]];
    } else if (op == Op::kGather || op == Op::kScatter || op == Op::kScatterAtomic) {
      note_index(instruction.slot, operands.last(kernel_.parameters()[instruction.slot].rank));
    }
    const bool has_floats =
        is_real(instruction.type) || (!operands.empty() && is_real(kernel_[operands[0]].type));
    values_[at] = has_floats && aim_ == Aim::kProof ? every_value(instruction.type) : range_of(instruction);
  }

  [[nodiscard]] Range range_of(const Instruction& instruction) const {
    const auto operand = [&](int i) {
      return instruction.args[i] == kNone ? Range{} : values_[instruction.args[i]];
    };
    switch (instruction.op) {
      case Op::kConstant:
        return only_value(instruction.type, instruction.bits);
      case Op::kUniform:
        if (constants_.empty()) {
          return every_value(instruction.type);
        }
        return only_value(instruction.type,
                          constants_[first_constant_[instruction.slot] + instruction.component]);
      case Op::kPosition:
        return positions_[instruction.component];
      case Op::kLocalId:
        return {0, std::max(kernel_.group_size - 1.0, 0.0)};
      case Op::kLoad:
        return variables_[instruction.slot];
      default:
        return is_arithmetic(instruction.op)
                   ? result_range(instruction.op, instruction.type, kernel_[instruction.args[0]].type,
                                  operand(0), operand(1), operand(2))
                   : every_value(instruction.type);
    }
  }

  void note_index(std::int32_t slot, std::span<const Value> index) {
    if (surveying_) {
      return;
    }
    std::optional<RangeBox>& known = indices_[slot];
    RangeBox box{};
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      box[axis] = known ? hull((*known)[axis], values_[index[axis]]) : values_[index[axis]];
    }
    known = box;
  }

  /// Neighbours that part ways pay for both.
  double run_if(Value block) {
    const auto run_branch = [&](bool taken) {
      return taken ? run(block + 1, structure_.middle(block))
                   : run(structure_.middle(block) + 1, structure_.end(block));
    };
    if (const Range condition = values_[kernel_[block].args[0]]; condition.is_point()) {
      return run_branch(condition.low != 0);
    }
    std::vector<std::pair<std::int32_t, Range>> other;
    for (const std::int32_t variable : structure_.stored_in(block)) {
      other.emplace_back(variable, variables_[variable]);
    }
    double work = run_branch(true);
    for (auto& [variable, range] : other) {
      std::swap(variables_[variable], range);
    }
    work += run_branch(false);
    for (const auto& [variable, range] : other) {
      variables_[variable] = hull(variables_[variable], range);
    }
    return work;
  }

  void forget(const std::vector<std::int32_t>& variables) {
    for (const std::int32_t variable : variables) {
      variables_[variable] = every_value(kernel_.variables[variable]);
    }
  }

  double run_loop(Value loop) {
    const std::vector<std::int32_t> stored = structure_.stored_in(loop);
    if (surveying_) {
      forget(stored);
      return 0;
    }
    surveying_ = true;
    const std::vector<Counter> counters = find_counters(loop, stored);
    const std::optional<double> trips = most_trips(loop, stored, counters);
    surveying_ = false;

    forget(stored);
    for (const Counter& counter : counters) {
      if (trips) {
        set(counter, hull(counter.start, counter.after(*trips)));
      }
    }
    const double count = trips.value_or(kAssumedTrips);
    const double test = run(loop + 1, structure_.middle(loop));
    const double body = count > 0 ? run(structure_.middle(loop) + 1, structure_.end(loop)) : 0;
    forget(stored);
    return (count + 1) * (test + 1) + count * body;
  }

  void set(const Counter& counter, const Range& range) {
    variables_[counter.variable] = wrapped(kernel_.variables[counter.variable], range);
  }

  std::vector<Counter> find_counters(Value loop, const std::vector<std::int32_t>& stored) {
    std::map<std::int32_t, Value> only_store;
    for (Value at = loop; at < structure_.end(loop); ++at) {
      if (kernel_[at].op == Op::kStore) {
        only_store[kernel_[at].slot] = only_store.contains(kernel_[at].slot) ? kNone : at;
      }
    }
    std::vector<Counter> counters;
    for (const auto& [variable, store] : only_store) {
      if (store != kNone && is_on_every_trip(store, loop)) {
        counters.push_back({variable, variables_[variable], {}});
      }
    }
    // With nothing known of what changes, the ranges of the steps hold for every trip.
    forget(stored);
    run(loop + 1, structure_.end(loop));
    std::vector<Counter> stepping;
    for (const Counter& counter : counters) {
      const Value stored_value = kernel_[only_store[counter.variable]].args[0];
      if (const std::optional<Range> step = step_to(stored_value, loop, counter.variable, kStepDepth)) {
        stepping.push_back({counter.variable, counter.start, *step});
      }
    }
    return stepping;
  }

  [[nodiscard]] bool is_on_every_trip(Value store, Value loop) const {
    Value block = structure_.parent(store);
    while (aim_ == Aim::kEstimate && kernel_[block].op == Op::kIf) {
      block = structure_.parent(block);
    }
    return block == loop;
  }

  /// How far `value` lies above what `variable` held at the start of the trip.
  [[nodiscard]] std::optional<Range> step_to(Value value, Value loop, std::int32_t variable,
                                             int depth) const {
    const Instruction& source = kernel_[value];
    if (value < loop || depth == 0) {
      return std::nullopt;
    }
    if (source.op == Op::kLoad && source.slot == variable) {
      return Range{};
    }
    const auto step = [&](int operand) { return step_to(source.args[operand], loop, variable, depth - 1); };
    if (source.op == Op::kAdd || source.op == Op::kSub) {
      for (int own = 0; own < (source.op == Op::kAdd ? 2 : 1); ++own) {
        if (const std::optional<Range> earlier = step(own)) {
          // An unsigned counter goes down by adding a large number.
          const Range& other = values_[source.args[1 - own]];
          return result_range(source.op, Type::kDouble, Type::kDouble, *earlier,
                              source.type == Type::kUint ? wrapped(Type::kInt, other) : other);
        }
      }
    } else if (source.op == Op::kSelect) {
      const std::optional<Range> yes = step(1);
      const std::optional<Range> no = step(2);
      if (yes && no) {
        if (aim_ == Aim::kEstimate && (*yes == Range{} || *no == Range{})) {
          return *yes == Range{} ? no : yes;
        }
        return hull(*yes, *no);
      }
    }
    return std::nullopt;
  }

  /// A number of trips after which the loop's test is certain to fail.
  std::optional<double> most_trips(Value loop, const std::vector<std::int32_t>& stored,
                                   const std::vector<Counter>& counters) {
    const auto has_ended = [&](double trips) {
      forget(stored);
      for (const Counter& counter : counters) {
        set(counter, counter.after(trips));
      }
      run(loop + 1, structure_.middle(loop));
      return values_[kernel_[structure_.middle(loop)].args[0]].high == 0;
    };
    double too_few = -1;
    double enough = 0;
    while (!has_ended(enough)) {
      too_few = std::exchange(enough, 2 * enough + 1);
      if (counters.empty() || enough > kMostForeseenTrips) {
        const std::optional<TripCount> followed =
            aim_ == Aim::kEstimate ? structure_.trip_count(loop, kMostFollowedTrips) : std::nullopt;
        return followed ? std::optional(static_cast<double>(followed->most)) : std::nullopt;
      }
    }
    while (enough - too_few > 1) {
      const double middle = std::floor((too_few + enough) / 2);
      (has_ended(middle) ? enough : too_few) = middle;
    }
    return enough;
  }

  const Kernel& kernel_;
  Structure structure_;
  std::span<const std::uint64_t> constants_;  ///< Empty if they are unknown.
  RangeBox positions_;
  Aim aim_;
  std::vector<std::int32_t> first_constant_ = kernel_.first_constants();
  std::vector<Range> values_;
  std::vector<Range> variables_;
  std::vector<std::optional<RangeBox>> indices_;
  /// A loop is being tried out: inner loops are skipped, and indices go unnoted.
  bool surveying_ = false;
};

}  // namespace

std::vector<std::optional<RangeBox>> forecast_indices(const Kernel& kernel,
                                                      std::span<const std::uint64_t> constants,
                                                      const RangeBox& positions) {
  Forecaster forecaster(kernel, constants, positions, Forecaster::Aim::kProof);
  forecaster.run();
  return forecaster.indices();
}

std::vector<Range> ranges_in_any_launch(const Kernel& kernel) {
  RangeBox anywhere;
  anywhere.fill({0, every_value(Type::kInt).high});
  return ranges_in_launch(kernel, {}, anywhere);
}

std::vector<Range> ranges_in_launch(const Kernel& kernel, std::span<const std::uint64_t> constants,
                                    const RangeBox& positions) {
  Forecaster forecaster(kernel, constants, positions, Forecaster::Aim::kProof);
  forecaster.run();
  return forecaster.values();
}

double straight_work(const Kernel& kernel) {
  double work = 0;
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    work += work_at(kernel, at);
  }
  return work;
}

double forecast_work(const Kernel& kernel, std::span<const std::uint64_t> constants,
                     const RangeBox& positions) {
  return Forecaster(kernel, constants, positions, Forecaster::Aim::kEstimate).run();
}

}  // namespace runnel::ir
