#include "backends/cpu/codegen/body.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "backends/cpu/abi.hpp"
#include "backends/cpu/codegen/arithmetic.hpp"
#include "backends/cpu/codegen/lowering.hpp"

namespace runnel::cpu {
namespace {

/// Whether to test that some lane is active before the masked code between two markers. A loop or a barrier
/// must not run for no element.
bool is_worth_skipping(const ir::Kernel& kernel, ir::Value begin, ir::Value end) {
  constexpr std::int64_t kMispredictionCost = 12;
  return kernel[begin].bits == ir::kRareBranch || ir::cost(kernel, begin, end) > kMispredictionCost ||
         std::any_of(kernel.code.begin() + begin, kernel.code.begin() + end,
                     [](const ir::Instruction& instruction) {
                       return instruction.op == ir::Op::kLoop || instruction.op == ir::Op::kBarrier;
                     });
}

/// A part from before a barrier stays whole, since its operands are not kept.
std::vector<ir::Value> parts_of_conjunction(const ir::Kernel& kernel, const Values& values,
                                            ir::Value condition) {
  constexpr std::size_t kMostParts = 8;
  std::vector<ir::Value> parts{condition};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    while (kernel[parts[i]].op == ir::Op::kAnd && !values.crosses_barrier(parts[i]) &&
           parts.size() < kMostParts) {
      parts.push_back(kernel[parts[i]].args[1]);
      parts[i] = kernel[parts[i]].args[0];
    }
  }
  return parts;
}

}  // namespace

using ir::Op;
using ir::Value;

Body::Body(Function& f, const ir::Kernel& kernel, const Step& step, const Assumptions& assumptions,
           std::span<const std::int64_t> shared_arrays)
    : f_(f),
      kernel_(kernel),
      step_(step),
      assumptions_(assumptions),
      values_(f, kernel, step),
      access_(f, kernel, step, values_, assumptions, shared_arrays) {}

void Body::write() {
  write_variables();
  access_.clear_private_arrays();
  for (Value at = 0; at < std::ssize(kernel_.code); ++at) {
    write(at);
  }
}

Terms Body::results() {
  Terms terms;
  for (const ir::Instruction& output : kernel_.code) {
    if (output.op == Op::kOutput) {
      terms.resize(std::max<std::size_t>(terms.size(), output.component + 1));
      terms[output.component] = values_.lanes(output.args[0]);
    }
  }
  return terms;
}

void Body::write_variables() {
  std::vector<bool> must_last(kernel_.variables.size());
  if (kernel_.contains(Op::kBarrier)) {
    for (const auto& [at, variable] : ir::find_liveness(kernel_, ir::Barriers::kFollow).crossings) {
      must_last[variable] = must_last[variable] || kernel_[at].op == Op::kBarrier;
    }
  }
  for (std::int32_t slot = 0; slot < std::ssize(kernel_.variables); ++slot) {
    const bool is_uniform = divergence_.is_uniform_variable(slot);
    const Form form = Form::of(kernel_.variables[slot], is_uniform ? 0 : step_.lanes);
    variables_.push_back(kernel_.variables[slot] == ir::Type::kBool && !is_uniform
                             ? values_.new_mask_home(must_last[slot])
                             : values_.new_home(form, must_last[slot]));
    values_.store(f_.constant(form, 0), variables_.back());
  }
}

Term Body::mask() {
  for (std::size_t depth = blocks_.size(); depth-- > 0;) {
    if (const std::optional<Values::Home>& home = blocks_[depth].mask) {
      return values_.load(*home);
    }
  }
  return step_.mask ? *step_.mask : f_.constant(kInt32.times(step_.lanes), -1);
}

void Body::write_call(Value at) {
  const ir::Instruction& call = kernel_[at];
  const Step step{.lanes = std::max(step_.lanes, 4)};
  Terms arguments;
  for (const Value operand : call.operands()) {
    arguments.push_back(f_.splat(values_.get(operand), step.lanes));
  }
  const auto write_recipe = [&](Function& inner, const Terms& parameters) {
    const ir::Kernel recipe = recipe_for(call, assumptions_.has_fma);
    Body body(inner, recipe, step, assumptions_);
    body.on_input = [&](const ir::Instruction& read) { return parameters[read.component]; };
    body.write();
    return body.results()[0];
  };
  const Term result = f_.call_subroutine(
      fmt::format("runnel.{}.{}", ir::name_of(call.op), arguments[0].form.suffix()), arguments, write_recipe);
  values_.define(at, values_.is_scalar(at) ? f_.extract(result, 0) : result);
}

void Body::write(Value at) {
  const ir::Instruction& instruction = kernel_[at];
  if (ir::has(instruction.op, ir::kFunction)) {
    return write_call(at);
  }
  if (ir::is_arithmetic(instruction.op)) {
    Terms operands;
    for (const Value operand : instruction.operands()) {
      operands.push_back(values_.is_scalar(at) ? values_.get(operand) : values_.lanes(operand));
    }
    return values_.define(at, write_arithmetic(f_, kernel_, instruction, operands));
  }
  const std::int32_t slot = instruction.slot;
  const std::int32_t component = instruction.component;
  switch (static_cast<ir::NonArithmeticOp>(instruction.op)) {
    using enum ir::NonArithmeticOp;
    case kConstant:
    case kOutput:
      return;
    case kUniform:
      return values_.define(
          at, f_.argument("constants", sizeof(std::uint64_t) * (first_constant_[slot] + component),
                          Form::of(instruction.type)));
    case kPosition:
      return values_.define(at, step_.position[component]);
    case kExtent:  // These two come from rewrite/interior.hpp.
      return values_.define(at, slot == ir::kDomain ? f_.argument("span", offsetof(Span, width), kInt32)
                                                    : f_.binary("add", view_last(f_, slot, 0), 1));
    case kTargetValue:
      return values_.define(at, view_first(f_, slot, 0));
    case kLocalId:
      return values_.define(at, step_.local_id);
    case kLoad:
      return values_.define(at, values_.load(variables_[slot]));
    case kStore:
      return write_store(at);
    case kInput:
      return on_input ? values_.define(at, on_input(instruction)) : access_.read(at);
    case kGather:
    case kArrayLoad:
      return access_.read(at);
    case kScatterAtomic:
      return static_cast<ir::Atomic>(instruction.bits) == ir::Atomic::kLoad ? access_.read(at)
                                                                            : access_.write(at, mask());
    case kScatter:
    case kArrayStore:
    case kArrayAtomic:
      return access_.write(at, mask());
    case kBarrier: {
      const Label resume = f_.label();
      on_barrier(++barriers_, resume);
      return f_.begin(resume);
    }
    case kIf:
      return begin_if(at);
    case kElse:
      return begin_else(at);
    case kEndIf:
      return end_if(at);
    case kLoop:
      return begin_loop(at);
    case kWhile:
      return write_loop_test(at);
    case kEndLoop:
      f_.jump(blocks_.back().next);
      f_.begin(blocks_.back().end);
      return blocks_.pop_back();
    // clang-format off
    case kScatterRead: case kPush: case kDiscard: case kSubgroupBarrier: case kShuffle: case kBallot: case kTargetEffect:
      // clang-format on
      throw DeviceError(fmt::format("a pass cannot contain '{}'", ir::name_of(instruction.op)));
  }
}

void Body::write_store(Value at) {
  const Values::Home& home = variables_[kernel_[at].slot];
  const Value value = kernel_[at].args[0];
  const Term fresh = home.form.lanes == 0 ? values_.get(value) : values_.lanes(value);
  values_.store(divergence_.needs_mask(at) ? f_.select(mask(), fresh, values_.load(home)) : fresh, home);
}

void Body::continue_at(const Label& label) {
  f_.jump(label);
  f_.begin(label);
}

void Body::begin_if(Value at) {
  Block block{f_.label(), f_.label()};
  const Value condition = kernel_[at].args[0];
  if (!divergence_.diverges(at)) {
    const Label taken = f_.label();
    f_.branch(values_.get(condition), taken, block.next,
              kernel_[at].bits == ir::kRareBranch ? Function::Odds::kUnlikely : Function::Odds::kEven);
    f_.begin(taken);
    return blocks_.push_back(block);
  }
  const bool must_last = structure_.holds(at, Op::kBarrier);
  const Term outer = mask();
  const Term taken = f_.logic("and", outer, values_.lanes(condition));
  values_.store(taken, block.mask.emplace(values_.new_mask_home(must_last)));
  values_.store(f_.logic("xor", outer, taken), block.other_mask.emplace(values_.new_mask_home(must_last)));
  blocks_.push_back(block);
  begin_masked_arm(at, structure_.middle(at));
}

void Body::begin_masked_arm(Value at, Value end) {
  Block& block = blocks_.back();
  block.next = f_.label();
  block.has_branch = is_worth_skipping(kernel_, at, end);
  if (block.has_branch) {
    const Label taken = f_.label();
    f_.branch(f_.any(mask()), taken, block.next,
              kernel_[at].bits == ir::kRareBranch ? Function::Odds::kUnlikely : Function::Odds::kEven);
    f_.begin(taken);
  }
}

void Body::begin_else(Value at) {
  Block& block = blocks_.back();
  if (!block.mask) {
    f_.jump(block.end);
    return f_.begin(block.next);
  }
  if (block.has_branch) {
    continue_at(block.next);
  }
  block.mask = block.other_mask;
  begin_masked_arm(at, structure_.end(structure_.parent(at)));
}

void Body::end_if(Value at) {
  const Block& block = blocks_.back();
  if (block.has_branch) {
    continue_at(!block.mask && structure_.middle(structure_.parent(at)) != at ? block.end : block.next);
  }
  blocks_.pop_back();
}

void Body::begin_loop(Value at) {
  Block block{f_.label(), f_.label()};
  if (divergence_.diverges(at)) {
    const Term outer = mask();
    values_.store(outer, block.mask.emplace(values_.new_mask_home(structure_.holds(at, Op::kBarrier))));
  }
  blocks_.push_back(block);
  continue_at(block.next);
}

// The parts of a test that all lanes agree on are scalar branches, and stay out of the mask.
void Body::write_loop_test(Value at) {
  const Block& block = blocks_.back();
  const auto stay_if = [&](const Term& condition) {
    const Label stays = f_.label();
    f_.branch(condition, stays, block.end, Function::Odds::kLikely);
    f_.begin(stays);
  };
  if (!block.mask) {
    return stay_if(values_.get(kernel_[at].args[0]));
  }
  Term staying = mask();
  for (const Value part : parts_of_conjunction(kernel_, values_, kernel_[at].args[0])) {
    if (divergence_.is_uniform(part)) {
      stay_if(values_.get(part));
    } else {
      staying = f_.logic("and", staying, values_.lanes(part));
    }
  }
  values_.store(staying, *block.mask);
  stay_if(f_.any(staying));
}

}  // namespace runnel::cpu
