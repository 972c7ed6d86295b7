#include "backends/cpu/codegen/step.hpp"

#include <utility>

namespace runnel::cpu {
namespace {

/// By value: whether it may be used after a barrier that comes after it.
std::vector<bool> find_barrier_crossings(const ir::Kernel& kernel, const ir::Structure& structure) {
  std::vector<bool> crosses(kernel.code.size());
  if (!kernel.contains(ir::Op::kBarrier)) {
    return crosses;
  }
  std::vector<int> epochs(kernel.code.size() + 1);
  for (ir::Value at = 0; at < std::ssize(kernel.code); ++at) {
    const ir::Op op = kernel[at].op;
    const bool ends_epoch =
        op == ir::Op::kBarrier || (op == ir::Op::kLoop && structure.holds(at, ir::Op::kBarrier));
    epochs[at + 1] = epochs[at] + (ends_epoch ? 1 : 0);
  }
  for (ir::Value at = 0; at < std::ssize(kernel.code); ++at) {
    const int epoch = kernel[at].op == ir::Op::kOutput ? epochs.back() : epochs[at];
    for (const ir::Value operand : kernel[at].operands()) {
      crosses[operand] = crosses[operand] || epochs[operand] != epoch;
    }
  }
  return crosses;
}

}  // namespace

Values::Values(Function& f, const ir::Kernel& kernel, const Step& step)
    : f_(f),
      step_(step),
      divergence_(kernel, step.lanes > 0),
      crosses_barrier_(find_barrier_crossings(kernel, divergence_.structure())),
      terms_(kernel.code.size()) {
  for (ir::Value at = 0; at < std::ssize(kernel.code); ++at) {
    if (const ir::Instruction& source = kernel[at]; source.op == ir::Op::kConstant) {
      crosses_barrier_[at] = false;
      const bool is_true = source.type == ir::Type::kBool && source.bits != 0;
      terms_[at] = f.constant(Form::of(source.type), is_true ? -1 : static_cast<std::int64_t>(source.bits));
    }
  }
}

void Values::define(ir::Value value, const Term& term) {
  terms_[value] = is_scalar(value) ? term : f_.splat(term, step_.lanes);
  if (crosses_barrier_[value]) {
    store(terms_[value], homes_[value] = new_home(terms_[value].form, true));
  }
}

Term Values::get(ir::Value value) { return crosses_barrier_[value] ? load(homes_.at(value)) : terms_[value]; }

Term Values::lanes(ir::Value value) {
  const Term vector = f_.splat(get(value), step_.lanes);
  const std::int32_t stride = divergence_.stride(value).value_or(0);
  return stride == 0 ? vector : f_.binary("add", vector, Function::ramp(step_.lanes, stride));
}

Values::Home Values::new_home(Form form, bool must_last) {
  return must_last ? Home{{}, reserve(form.bytes()), form} : Home{f_.variable(form), -1, form};
}

Values::Home Values::new_mask_home(bool must_last) {
  return new_home({.bits = f_.has_mask_registers() && !must_last ? 1 : 32, .lanes = step_.lanes}, must_last);
}

Term Values::load(const Home& home) {
  const Term kept = f_.load(home.form, address(home));
  return home.form.bits == 1 ? f_.from_truth(kept) : kept;
}

void Values::store(const Term& value, const Home& home) {
  const Term kept = home.form.bits == 1 ? f_.truth(value) : value;
  f_.store(kept, address(home));
}

std::int64_t Values::reserve(std::int64_t bytes) {
  constexpr std::int64_t kAlignment = 32;
  return step_.frame
             ? std::exchange(frame_bytes_, frame_bytes_ + (bytes + kAlignment - 1) / kAlignment * kAlignment)
             : f_.reserve(bytes);
}

Term Values::own_memory(std::int64_t offset) {
  return step_.frame ? f_.offset(*step_.frame, offset) : f_.workspace(offset);
}

}  // namespace runnel::cpu
