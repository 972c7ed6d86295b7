#include "runtime/ir/passes/widen.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/ir/analysis/divergence.hpp"
#include "runtime/ir/fold.hpp"

namespace runnel::ir {
namespace {

/// Bounds the copies of a loop's body, over all elements.
constexpr std::int64_t kMaxWidenedLoopCost = 2048;

/// The float variables that only ever hold small whole constants and sums of those, and so never -0, a
/// denormal or NaN, which adding zero could change.
std::vector<bool> find_counters(const Kernel& kernel) {
  const auto is_whole = [&](Value value) {
    const auto number = std::bit_cast<float>(static_cast<std::uint32_t>(kernel[value].bits));
    return kernel[value].op == Op::kConstant &&
           (kernel[value].bits == 0 ||
            (number != 0 && std::abs(number) < 0x1p24F && number == std::trunc(number)));
  };
  std::vector<bool> counters;
  for (const Type type : kernel.variables) {
    counters.push_back(type == Type::kFloat);
  }
  for (const Instruction& store : kernel.code) {
    if (store.op == Op::kStore && !is_whole(store.args[0])) {
      const Instruction& sum = kernel[store.args[0]];
      const bool steps = sum.op == Op::kAdd && kernel[sum.args[0]].op == Op::kLoad &&
                         kernel[sum.args[0]].slot == store.slot && is_whole(sum.args[1]);
      counters[store.slot] = counters[store.slot] && steps;
    }
  }
  return counters;
}

class Widener {
 public:
  Widener(Builder& builder, const Kernel& source, const Widening& widening, const ElementRewrite& rewrite)
      : b_(builder),
        source_(source),
        widening_(widening),
        rewrite_(rewrite),
        width_(static_cast<int>(widening.exists.size())),
        divergence_(source, width_ > 1),
        counters_(find_counters(source)),
        values_(source.code.size() * width_, kNone),
        first_array_(static_cast<std::int32_t>(builder.kernel().arrays.size())),
        mask_(width_, builder.boolean(true)) {}

  void run() {
    for (const Array& array : source_.arrays) {
      b_.kernel().arrays.insert(b_.kernel().arrays.end(), width_, array);
    }
    for (std::int32_t old = 0; old < static_cast<std::int32_t>(source_.variables.size()); ++old) {
      for (int element = 0; element < width_; ++element) {
        const bool own = element == 0 || !divergence_.is_uniform_variable(old);
        variables_.push_back(own ? b_.variable(source_.variables[old]) : variables_.back());
        b_.store(variables_.back(), b_.constant(source_.variables[old], 0));
      }
    }
    copy(0, static_cast<Value>(source_.code.size()));
  }

 private:
  using Mask = std::vector<Value>;

  Value& value(Value old, int element) { return values_[static_cast<std::size_t>(old) * width_ + element]; }

  void copy(Value begin, Value end) {
    for (Value at = begin; at < end; ++at) {
      if (source_[at].op == Op::kIf) {
        divergence_.diverges(at) ? copy_masked_if(at) : copy_shared_if(at);
        at = structure_.end(at);
      } else if (source_[at].op == Op::kLoop) {
        divergence_.diverges(at) ? copy_masked_loop(at) : copy_shared_loop(at);
        at = structure_.end(at);
      } else {
        for (int element = 0; element < width_; ++element) {
          value(at, element) = copy_instruction(at, element);
        }
      }
    }
  }

  Value copy_instruction(Value at, int element) {
    Instruction instruction = source_[at];
    instruction.site = -1;
    for (Value& operand : instruction.args) {
      operand = operand == kNone ? kNone : value(operand, element);
    }
    const Op op = instruction.op;
    if (names_variable(op)) {
      instruction.slot = variables_[instruction.slot * width_ + element];
      if (op == Op::kStore && divergence_.needs_mask(at)) {
        instruction.args[0] = masked(mask_[element], instruction.args[0], b_.load(instruction.slot),
                                     counters_[source_[at].slot]);
      }
    } else if (names_array(op)) {
      instruction.slot = first_array_ + instruction.slot * width_ + element;
      if (width_ > 1) {
        instruction.component = 0;  // An element that is masked off may leave the range that was proven.
      }
      if (op == Op::kArrayStore) {
        instruction.args[1] = b_.select(mask_[element], instruction.args[1], b_.integer(-1));
      }
    } else if (op != Op::kConstant && !is_arithmetic(op)) {
      if (op == Op::kGather) {
        instruction.bits = is_consecutive(source_[at].args[0]) ? kConsecutive : 0;
      }
      if (const std::optional<Value> replacement = rewrite_(instruction, element)) {
        return *replacement;
      }
    }
    return b_.emit(instruction);
  }

  /// `mask ? fresh : old`. A counter masks its step instead, which is quicker.
  Value masked(Value mask, Value fresh, Value old, bool is_counter) {
    const Instruction sum = b_.kernel()[fresh];
    if (!is_counter || sum.op != Op::kAdd || sum.args[0] != old || !b_.constant_bits(sum.args[1])) {
      return b_.select(mask, fresh, old);
    }
    return b_.add(old, b_.select(mask, sum.args[1], b_.constant(sum.type, 0)));
  }

  [[nodiscard]] bool is_consecutive(Value old) {
    const Offset first = split_offset(b_.kernel(), value(old, 0));
    for (int element = 1; element < width_; ++element) {
      const Offset other = split_offset(b_.kernel(), value(old, element));
      if (other.base != first.base || other.constant != std::int64_t{first.constant} + element) {
        return false;
      }
    }
    return width_ > 1;
  }

  void copy_first_half(Value block) { copy(block + 1, structure_.middle(block)); }
  void copy_second_half(Value block) { copy(structure_.middle(block) + 1, structure_.end(block)); }

  void copy_shared_if(Value block) {
    b_.begin_if(value(source_[block].args[0], 0));
    copy_first_half(block);
    if (structure_.middle(block) != structure_.end(block)) {
      b_.begin_else();
      copy_second_half(block);
    }
    b_.end_if();
  }

  void copy_masked_if(Value block) {
    const Mask outer = mask_;
    for (const bool taken : {true, false}) {
      for (int element = 0; element < width_; ++element) {
        const Value condition = value(source_[block].args[0], element);
        mask_[element] = b_.both(outer[element], taken ? condition : b_.op(Op::kNot, condition));
      }
      const bool skips = taken && source_[block].bits == kRareBranch;
      if (skips) {
        b_.begin_rare_if(any_active());
      }
      taken ? copy_first_half(block) : copy_second_half(block);
      if (skips) {
        b_.end_if();
      }
    }
    mask_ = outer;
  }

  [[nodiscard]] int copies_of(Value loop, int wanted) const {
    const Value end = structure_.end(loop);
    if (structure_.holds(loop, Op::kLoop)) {
      return 1;
    }
    return static_cast<int>(
        std::clamp<std::int64_t>(kMaxWidenedLoopCost / (cost(source_, loop, end) * width_), 1, wanted));
  }

  void begin_loop(Value loop, std::vector<std::int32_t> stored) {
    for (const std::int32_t old : structure_.stored_in(loop)) {
      stored.insert(stored.end(), variables_.begin() + old * width_, variables_.begin() + (old + 1) * width_);
    }
    b_.begin_loop(stored);
  }

  /// Whether any element that exists is active.
  Value any_active() {
    Value any = b_.boolean(false);
    for (int element = 0; element < width_; ++element) {
      any = b_.either(any, b_.both(mask_[element], widening_.exists[element]));
    }
    return any;
  }

  /// Whether a loop changes nothing before its test.
  [[nodiscard]] bool has_plain_test(Value loop) const {
    return std::all_of(source_.code.begin() + loop + 1, source_.code.begin() + structure_.middle(loop),
                       [](const Instruction& i) { return i.op == Op::kLoad || is_pure(i.op); });
  }

  void copy_shared_loop(Value loop) {
    const Value reached = any_active();
    const int copies = copies_of(loop, widening_.shared_unroll);
    if (copies == 1 && has_plain_test(loop)) {
      begin_loop(loop, {});
      copy_first_half(loop);
      b_.loop_while(b_.both(value(structure_.condition(loop), 0), reached));
      copy_second_half(loop);
      return b_.end_loop();
    }
    const std::int32_t running = b_.variable(Type::kBool);
    b_.store(running, reached);
    begin_loop(loop, {running});
    b_.loop_while(b_.load(running));
    for (int copy = 0; copy < copies; ++copy) {
      b_.begin_if(b_.load(running));
      copy_first_half(loop);
      b_.store(running, value(structure_.condition(loop), 0));
      b_.begin_if(value(structure_.condition(loop), 0));
      copy_second_half(loop);
      b_.end_if();
      b_.end_if();
    }
    b_.end_loop();
  }

  void copy_masked_loop(Value loop) {
    const Mask outer = mask_;
    std::vector<std::int32_t> running;
    for (int element = 0; element < width_; ++element) {
      b_.store(running.emplace_back(b_.variable(Type::kBool)),
               b_.both(outer[element], widening_.exists[element]));
    }
    begin_loop(loop, running);
    for (int element = 0; element < width_; ++element) {
      mask_[element] = b_.load(running[element]);
    }
    b_.loop_while(any_active());
    for (int copy = copies_of(loop, widening_.masked_unroll); copy > 0; --copy) {
      copy_first_half(loop);
      for (int element = 0; element < width_; ++element) {
        mask_[element] = b_.both(mask_[element], value(structure_.condition(loop), element));
      }
      copy_second_half(loop);
    }
    for (int element = 0; element < width_; ++element) {
      b_.store(running[element], mask_[element]);
    }
    b_.end_loop();
    mask_ = outer;
  }

  Builder& b_;
  const Kernel& source_;
  const Widening& widening_;
  const ElementRewrite& rewrite_;
  int width_;
  Divergence divergence_;
  const Structure& structure_ = divergence_.structure();
  std::vector<bool> counters_;  ///< By old variable.
  std::vector<Value> values_;
  std::vector<std::int32_t> variables_;  ///< By old variable, then element.
  std::int32_t first_array_;
  Mask mask_;
};

}  // namespace

void widen(Builder& builder, const Kernel& source, const Widening& widening, const ElementRewrite& rewrite) {
  Widener(builder, source, widening, rewrite).run();
}

LoopTraits loop_traits(const Kernel& kernel) {
  const Divergence divergence(kernel);
  LoopTraits traits;
  int depth = 0;
  for (Value at = 0; at < static_cast<Value>(kernel.code.size()); ++at) {
    const Op op = kernel[at].op;
    depth += (op == Op::kLoop ? 1 : 0) - (op == Op::kEndLoop ? 1 : 0);
    traits.diverges = traits.diverges || (op == Op::kLoop && divergence.diverges(at));
    traits.shares_gathers =
        traits.shares_gathers || (op == Op::kGather && depth > 0 && divergence.is_uniform(at));
  }
  return traits;
}

}  // namespace runnel::ir
