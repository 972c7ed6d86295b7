#include "runtime/calls/reduction_stage.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "runtime/backend/driver.hpp"
#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/recipes/scaling.hpp"
#include "runtime/language/marked.hpp"
#include "runtime/plan/pass_kernel.hpp"

namespace runnel {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::Value;

// The components of a stage's own constant.
constexpr int kBlockLength = 0;
constexpr int kRunsPerBlock = 1;
constexpr int kReciprocal = 2;

/// The totals in shared memory that one element of a group combines.
constexpr std::int32_t kSharedFanIn = 16;
constexpr std::int32_t kSharedBanks = 32;

class StageBuilder {
 public:
  StageBuilder(const ir::Kernel& source, const ReductionStage& stage, std::int32_t input,
               std::int32_t accumulator)
      : source_(source),
        stage_(stage),
        input_(input),
        accumulator_(accumulator),
        kernel_{.signature = {source.signature.name, source.parameters()}, .group_size = stage.group},
        b_(kernel_) {}

  ir::Kernel run() {
    std::vector<Parameter>& parameters = kernel_.signature.parameters;
    parameters[input_].kind = ParameterKind::kGather;
    parameters[input_].rank = stage_.rank;
    parameters[accumulator_].kind = stage_.group > 0 ? ParameterKind::kScatter : ParameterKind::kOutput;
    parameters[accumulator_].rank = stage_.group > 0 ? kMaxRank : 0;
    locate_run(declare(kernel_, "runs", ParameterKind::kConstant,
                       ElementType::vector(Scalar::kInt32, kReciprocal + ir::kRatioWords)));
    stage_.group > 0 ? reduce_in_group() : reduce_alone();
    return std::move(kernel_);
  }

 private:
  using Element = std::vector<Value>;
  using Runs = ReductionStage::Runs;

  /// Operands that each stand for `span` elements of the run, from its element `start` on.
  struct Leaves {
    Value start;
    std::int32_t span;
    std::function<Element(std::int32_t)> read;
  };

  /// Totals in shared memory, with an array for each component.
  struct SharedLevel {
    std::int32_t first_array;
    std::int32_t count;
  };

  void locate_run(std::int32_t constant) {
    const Place own = own_place(b_);
    if (stage_.group > 0) {
      start_ = own;
      start_[0] = b_.op(Op::kShr, own[0], b_.integer(std::countr_zero<std::uint32_t>(stage_.group)));
      for (int axis = 0; axis < kMaxRank; ++axis) {
        target_[axis] = axis + stage_.shift < kMaxRank ? start_[axis + stage_.shift] : b_.integer(0);
      }
    } else {
      for (int axis = 0; axis < kMaxRank; ++axis) {
        start_[axis] = axis < stage_.shift ? b_.integer(0) : own[axis - stage_.shift];
      }
    }
    const Value length = read_constant(b_, constant, kBlockLength);
    Value run = start_[stage_.axis];
    Value block = b_.integer(0);
    if (stage_.runs == Runs::kPerBlock) {
      std::array<Value, ir::kRatioWords> reciprocal{};
      for (int word = 0; word < ir::kRatioWords; ++word) {
        reciprocal[word] = b_.bitcast(Type::kUint, read_constant(b_, constant, kReciprocal + word));
      }
      block = ir::scale(b_, run, reciprocal);
      run = b_.sub(run, b_.mul(block, read_constant(b_, constant, kRunsPerBlock)));
    }
    const Value offset = b_.mul(run, b_.integer(stage_.fan_in));
    start_[stage_.axis] = b_.add(offset, b_.mul(block, length));
    length_ = length;
    remaining_ = b_.sub(length, offset);
  }

  Leaves elements_from(Value start) {
    const auto read = [this, start](std::int32_t number) {
      Place place = start_;
      place[stage_.axis] = b_.add(b_.add(place[stage_.axis], start), b_.integer(number));
      Element leaf(source_.parameters()[input_].type.components.size());
      for (std::size_t component = 0; component < leaf.size(); ++component) {
        leaf[component] = read_at(b_, input_, static_cast<std::int32_t>(component), place);
      }
      return leaf;
    };
    return {start, 1, read};
  }

  void reduce_alone() {
    const Element total = stage_.walks ? walk() : tree(elements_from(b_.integer(0)), 0, stage_.fan_in);
    for (std::size_t component = 0; component < total.size(); ++component) {
      write_output(b_, accumulator_, static_cast<std::int32_t>(component), total[component]);
    }
  }

  /// Variables for one element.
  std::vector<std::int32_t> new_holder() {
    std::vector<std::int32_t> holder;
    for (const Component& component : source_.parameters()[accumulator_].type.components) {
      const Type type = ir::value_type(component.scalar);
      b_.store(holder.emplace_back(b_.variable(type)), b_.constant(type, 0));
    }
    return holder;
  }

  void hold(const std::vector<std::int32_t>& holder, const Element& element) {
    for (std::size_t component = 0; component < holder.size(); ++component) {
      b_.store(holder[component], element[component]);
    }
  }

  Element held(const std::vector<std::int32_t>& holder) {
    Element element(holder.size());
    std::ranges::transform(holder, element.begin(), [&](std::int32_t variable) { return b_.load(variable); });
    return element;
  }

  /// The same tree as in a binary counter: a total waits at its level until the next one of that size carries
  /// it up. The last step carries through all levels.
  Element walk() {
    constexpr std::int32_t kStride = ReductionStage::kStride;
    const std::int32_t most_steps = stage_.fan_in / kStride;
    std::vector<std::vector<std::int32_t>> waiting(std::countr_zero<std::uint32_t>(most_steps));
    std::ranges::generate(waiting, [&] { return new_holder(); });
    const std::vector<std::int32_t> total = new_holder();
    const Value last = b_.clamp(
        b_.op(Op::kShr, b_.sub(length_, b_.integer(1)), b_.integer(std::countr_zero<std::uint32_t>(kStride))),
        b_.integer(0), b_.integer(most_steps - 1));
    const std::int32_t counter = b_.variable(Type::kInt);
    b_.store(counter, b_.integer(0));
    b_.begin_loop();
    const Value step = b_.load(counter);
    const Value start = b_.mul(step, b_.integer(kStride));
    hold(total, tree(elements_from(start), 0, kStride));
    for (std::int32_t size = 1; const std::vector<std::int32_t>& earlier : waiting) {
      const Value lower_bits = b_.integer(size - 1);
      b_.begin_if(b_.either(b_.equal(b_.both(step, lower_bits), lower_bits), b_.equal(step, last)));
      b_.begin_if(b_.equal(b_.both(step, b_.integer(size)), b_.integer(0)));
      hold(earlier, held(total));
      b_.begin_else();
      const Value exists = b_.less(b_.both(start, b_.integer(-size * kStride)), remaining_);
      const Element before = held(earlier);
      hold(total, combine(before, held(total), exists));
      b_.end_if();
      b_.end_if();
      size *= 2;
    }
    b_.store(counter, b_.add(step, b_.integer(1)));
    // The constant bound shows that the loop stays below a driver's cap.
    b_.loop_while(
        b_.both(b_.less(b_.load(counter), b_.integer(most_steps)), b_.op(Op::kLe, b_.load(counter), last)));
    b_.end_loop();
    return held(total);
  }

  void reduce_in_group() {
    constexpr std::int32_t kQuad = ReductionStage::kQuad;
    const Value own = b_.emit(Op::kLocalId, Type::kInt);
    std::vector<Element> quads;
    for (std::int32_t first = 0; first < stage_.fan_in / kQuad; first += stage_.group) {
      quads.push_back(
          tree(elements_from(b_.mul(b_.add(own, b_.integer(first)), b_.integer(kQuad))), 0, kQuad));
    }
    SharedLevel level = add_level(stage_.fan_in / kQuad);
    for (std::int32_t round = 0; round < std::ssize(quads); ++round) {
      store(level, b_.add(own, b_.integer(round * stage_.group)), quads[round]);
    }
    while (level.count > 1) {
      b_.emit(Op::kBarrier, Type::kVoid);
      const SharedLevel below = level;
      const std::int32_t fan_in = std::min(below.count, kSharedFanIn);
      const std::int32_t span = stage_.fan_in / below.count;
      level = add_level(below.count / fan_in);
      b_.begin_if(b_.less(own, b_.integer(level.count)));
      const Value first = padded(b_.mul(own, b_.integer(fan_in)));
      const auto read = [&](std::int32_t number) { return load(below, b_.add(first, b_.integer(number))); };
      const Element total = tree({b_.mul(own, b_.integer(fan_in * span)), span, read}, 0, fan_in);
      level.count > 1 ? store(level, own, total) : scatter(total);
      b_.end_if();
    }
  }

  /// A spare item after each row of banks keeps the reads of neighbours in different ones.
  Value padded(Value index) {
    return b_.add(index, b_.op(Op::kShr, index, b_.integer(std::countr_zero<std::uint32_t>(kSharedBanks))));
  }

  SharedLevel add_level(std::int32_t count) {
    const SharedLevel level{static_cast<std::int32_t>(kernel_.arrays.size()), count};
    for (const Component& component : source_.parameters()[accumulator_].type.components) {
      kernel_.arrays.push_back({ir::value_type(component.scalar), count + count / kSharedBanks, true});
    }
    return level;
  }

  void store(const SharedLevel& level, Value number, const Element& total) {
    const Value index = padded(number);
    for (std::int32_t component = 0; component < std::ssize(total); ++component) {
      b_.emit(Op::kArrayStore, Type::kVoid, level.first_array + component, 0, {total[component], index});
    }
  }

  Element load(const SharedLevel& level, Value index) {
    Element total(source_.parameters()[accumulator_].type.components.size());
    for (std::int32_t component = 0; component < std::ssize(total); ++component) {
      const std::int32_t array = level.first_array + component;
      total[component] = b_.emit(Op::kArrayLoad, kernel_.arrays[array].type, array, 0, {index});
    }
    return total;
  }

  void scatter(const Element& total) {
    for (std::int32_t component = 0; component < std::ssize(total); ++component) {
      b_.emit(Op::kScatter, Type::kVoid, accumulator_, component,
              {total[component], target_[0], target_[1], target_[2], target_[3]});
    }
  }

  Element tree(const Leaves& leaves, std::int32_t first, std::int32_t count) {
    if (count == 1) {
      return leaves.read(first);
    }
    const std::int32_t middle = first + count / 2;
    const Element earlier = tree(leaves, first, count / 2);
    const Element later = tree(leaves, middle, count / 2);
    if (source_.contains(Op::kPush, language::kMarkPoint)) {
      b_.emit(Op::kPush, Type::kVoid, language::kMarkContext, 0, {b_.word(middle)});
    }
    const Value exists = stage_.runs == Runs::kFull
                             ? b_.boolean(true)
                             : b_.less(b_.add(leaves.start, b_.integer(middle * leaves.span)), remaining_);
    return combine(earlier, later, exists);
  }

  /// `earlier` combined with `later` if that exists.
  Element combine(Element earlier, const Element& later, Value exists) {
    std::vector<std::int32_t> results;
    for (const Value value : earlier) {
      b_.store(results.emplace_back(b_.variable(b_.type_of(value))), value);
    }
    b_.begin_if(exists);
    ir::inline_code(b_, source_, [&](const Instruction& instruction) -> std::optional<Value> {
      if (instruction.op == Op::kInput) {
        return (instruction.slot == input_ ? later : earlier)[instruction.component];
      }
      if (instruction.op == Op::kOutput) {
        b_.store(results[instruction.component], instruction.args[0]);
        return ir::kNone;
      }
      return std::nullopt;
    });
    b_.end_if();
    std::transform(results.begin(), results.end(), earlier.begin(),
                   [&](std::int32_t result) { return b_.load(result); });
    return earlier;
  }

  const ir::Kernel& source_;
  ReductionStage stage_;
  std::int32_t input_;
  std::int32_t accumulator_;
  ir::Kernel kernel_;
  ir::Builder b_;
  Place start_{};             ///< Of the run, in the input.
  Place target_{};            ///< Of a group's total.
  Value length_ = ir::kNone;  ///< Of a block.
  Value remaining_ = ir::kNone;
};

}  // namespace

ir::Kernel stage_kernel(const ir::Kernel& reduction, const ReductionStage& stage, std::int32_t input,
                        std::int32_t accumulator) {
  return StageBuilder(reduction, stage, input, accumulator).run();
}

ir::Kernel runs_kernel(const ir::Kernel& as_map, std::int32_t input) {
  ir::Kernel kernel = as_map;
  kernel.signature.reduction = true;
  for (Instruction& read : kernel.code) {
    if (read.op == Op::kInput && read.slot != input) {
      read.slot = input;
      read.bits = kEarlierOperand;
    }
  }
  declare(kernel, "runs", ParameterKind::kConstant, ElementType::vector(Scalar::kInt32, 2));
  return kernel;
}

}  // namespace runnel
