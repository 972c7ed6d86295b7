#include <fmt/format.h>

#include "runtime/ir/passes/subgroups.hpp"
#include "runtime/language/builtins/subgroup_functions.hpp"
#include "runtime/language/check/checker.hpp"

namespace runnel::language {

Expr* Checker::subgroup_operand(const SubgroupFunction& function, Expr* operand) {
  using enum SubgroupFunction::Takes;
  if (function.takes == kAnyValue || function.takes == kAnyValueAndLane) {
    return is_value(operand) ? operand : failure(operand->location);
  }
  if (!is_number(operand, fmt::format("'{}'", function.name))) {
    return failure(operand->location);
  }
  const Type* type = operand->type;
  if ((function.takes == kTruth && !type->is_scalar()) || (function.takes == kIntegers && type->is_real())) {
    return fail(operand->location,
                fmt::format("'{}' needs {}, not '{}'", function.name,
                            function.takes == kTruth ? "a scalar" : "an integer", type->name));
  }
  if (function.takes == kTruth) {
    return convert(operand, number_type(Scalar::kBool));
  }
  if (function.takes == kBallot) {
    return convert(operand, number_type(Scalar::kUint32, 4));
  }
  return convert(operand, number_type(common_scalar(Scalar::kInt32, type->scalar), type->components));
}

Expr* Checker::call_subgroup_function(const SubgroupFunction& function, Call& call) {
  if (!has_arguments(call, function.argument_count())) {
    return failure(call.location);
  }
  note_group_use(call.location);
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    Expr*& argument = call.arguments[i];
    argument = i == 0 ? subgroup_operand(function, argument) : convert(argument, number_type(Scalar::kInt32));
    if (argument->failed()) {
      return argument;
    }
  }
  const auto result_type = [&] {
    switch (function.gives) {
      case SubgroupFunction::Gives::kSame:
        return call.arguments[0]->type;
      case SubgroupFunction::Gives::kBool:
        return number_type(Scalar::kBool);
      case SubgroupFunction::Gives::kUint:
        return number_type(Scalar::kUint32);
      case SubgroupFunction::Gives::kUint3:
        return number_type(Scalar::kUint32, 3);
      case SubgroupFunction::Gives::kBallot:
        return number_type(Scalar::kUint32, 4);
      case SubgroupFunction::Gives::kNothing:
        break;
    }
    return void_type();
  };
  const Type* type = result_type();
  Expr* result = make(Expr::Kind::kSubgroup, call.location, type, std::move(call.arguments));
  result->subgroup = &function;
  result->has_effects = result->has_effects || type == void_type();
  kernel_->has_effects = kernel_->has_effects || type == void_type();
  return result;
}

Expr* Checker::subgroup_variable(const Token& name) {
  if (name.is("gl_SubgroupSize")) {
    return integer(ir::kSubgroupSize, Scalar::kUint32, name.location);
  }
  const SubgroupFunction* variable = find_subgroup_function(name.text);
  if (kernel_ == nullptr || variable == nullptr || variable->takes != SubgroupFunction::Takes::kVariable) {
    return nullptr;
  }
  Call call{name.text, {}, name.location};
  return call_subgroup_function(*variable, call);
}

}  // namespace runnel::language
