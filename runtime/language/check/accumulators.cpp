// Parameters such as `reduce(+) float total<>`.

#include <fmt/format.h>

#include <algorithm>

#include "runtime/language/check/checker.hpp"

namespace runnel::language {
namespace {

struct BuiltinCombiner {
  std::string_view spelling;
  ir::Op op;
};

constexpr BuiltinCombiner kBuiltinCombiners[] = {
    {"+", ir::Op::kAdd}, {"*", ir::Op::kMul}, {"min", ir::Op::kMin}, {"max", ir::Op::kMax},
    {"&", ir::Op::kAnd}, {"|", ir::Op::kOr},  {"^", ir::Op::kXor}};

/// The first kind of number in a type that the operation does not take, or null.
const Type* unsuitable_number(const Type& type, ir::Op op) {
  for (const Component& component : element_type_of(type).components) {
    if (!ir::takes(op, ir::value_type(component.scalar))) {
      return number_type(component.scalar);
    }
  }
  return nullptr;
}

}  // namespace

const Function* Checker::combining_reduction(const Variable& accumulator, const Token& name) {
  const auto named = kernels_.find(name.text);
  if (named == kernels_.end()) {
    return nullptr;
  }
  Function reduction{name.text, name.location, void_type(), {std::string(name.text), {}, /*reduction=*/true}};
  for (const ParameterKind kind : {ParameterKind::kInput, ParameterKind::kReduce}) {
    reduction.parameters.push_back(&tree_.variables.emplace_back(Variable{
        .name = accumulator.name, .location = name.location, .type = accumulator.type, .kind = kind}));
    reduction.signature.parameters.push_back(
        {std::string(accumulator.name), kind, element_type_of(*accumulator.type)});
  }
  Function* const launched = std::exchange(kernel_, &reduction);
  Function* chosen = nullptr;
  for (Function* candidate : named->second) {
    await(candidate->awaits);
    // Another type may hold the same numbers, so an overload for this very type comes first.
    if (candidate->awaits == nullptr && fits_as_operator(*candidate) &&
        (chosen == nullptr || candidate->parameters[0]->type == accumulator.type)) {
      chosen = candidate;
    }
  }
  if (chosen != nullptr) {
    chosen->is_called = true;
    reduction.body = forward_to(*chosen);
  }
  kernel_ = launched;
  return chosen != nullptr ? &tree_.combiners.emplace_back(std::move(reduction)) : nullptr;
}

void Checker::make_accumulator(Variable& parameter, const Token& combiner) {
  parameter.kind = ParameterKind::kOutput;
  parameter.combiner.emplace();
  const Type& type = *parameter.type;
  if (type.components == 0) {
    return;
  }
  parameter.combiner->reduction = combining_reduction(parameter, combiner);
  if (parameter.combiner->reduction != nullptr || awaited_ != nullptr) {
    return;
  }
  const auto* builtin = std::ranges::find(kBuiltinCombiners, combiner.text, &BuiltinCombiner::spelling);
  if (builtin != std::end(kBuiltinCombiners)) {
    parameter.combiner->op = builtin->op;
    if (const Type* number = unsuitable_number(type, builtin->op)) {
      fail(combiner.location, fmt::format("'{}' cannot combine values of '{}'", combiner.text, number->name),
           number->is_real() ? "it needs integers or bools" : "use &, | or ^, or count in an int");
    }
  } else if (kernels_.contains(combiner.text)) {
    diagnostics_
        .error(combiner.location, fmt::format("'{}' cannot combine two of '{}'", combiner.text, type.name))
        .see(kernels_.at(combiner.text).front()->location, "defined here")
        .help(fmt::format("it must look like: kernel {0} {1}({0} a, {0} b), or be a reduction of that type "
                          "with no other parameter",
                          type.name, combiner.text));
  } else if (!abandoned_.contains(combiner.text)) {
    fail(combiner.location, fmt::format("'{}' cannot combine an accumulator", combiner.text),
         "write +, *, min, max, &, |, ^ or the name of a kernel above this one");
  }
}

void Checker::check_accumulators() {
  const std::vector<Variable*>& all = kernel_->parameters;
  const auto accumulator = std::ranges::find_if(all, [](auto* each) { return each->combiner.has_value(); });
  if (accumulator == all.end()) {
    return;
  }
  if (kernel_->result != void_type()) {
    fail((*accumulator)->location, "only a void kernel can have an accumulator");
  } else if (std::ranges::any_of(all, [](auto* each) { return each->is(ParameterKind::kVout); })) {
    fail((*accumulator)->location, "a kernel cannot have both an accumulator and a 'vout'",
         "split it into two kernels");
  }
}

}  // namespace runnel::language
