#include <fmt/format.h>

#include <algorithm>

#include "runtime/language/builtins/builtins.hpp"
#include "runtime/language/builtins/matrix_functions.hpp"
#include "runtime/language/builtins/subgroup_functions.hpp"
#include "runtime/language/check/checker.hpp"

namespace runnel::language {
namespace {

using Kind = Expr::Kind;

// In the order of ir::Atomic.
constexpr std::string_view kAtomics[] = {"atomicAdd", "atomicMin", "atomicMax",      "atomicAnd",
                                         "atomicOr",  "atomicXor", "atomicExchange", "atomicCompareSwap"};
constexpr std::string_view kIntrinsics[] = {"sample",    "write",    "instance", "instanceInGroup",
                                            "syncGroup", "extentof", "push"};

std::string hook_name(std::string_view name) { return fmt::format("__{}_cpu_inner", name); }

const Type* result_type(const Builtin& builtin, const Type* input) {
  switch (builtin.gives) {
    case Builtin::Gives::kSame:
      return input;
    case Builtin::Gives::kNothing:
      return void_type();
    case Builtin::Gives::kScalar:
      return number_type(input->scalar);
    case Builtin::Gives::kBool:
      return number_type(Scalar::kBool);
    case Builtin::Gives::kFloats:
      return number_type(Scalar::kFloat, input->components);
    case Builtin::Gives::kInts:
      return number_type(Scalar::kInt32, input->components);
    case Builtin::Gives::kUints:
      return number_type(Scalar::kUint32, input->components);
    case Builtin::Gives::kDoubles:
      return number_type(Scalar::kDouble, input->components);
    case Builtin::Gives::kLongs:
      return number_type(Scalar::kInt64, input->components);
    case Builtin::Gives::kUlongs:
      return number_type(Scalar::kUint64, input->components);
    case Builtin::Gives::kFloat4:
      break;
  }
  return number_type(Scalar::kFloat, 4);
}

}  // namespace

bool fits(const Type* from, const Type* to) {
  if (from->is_matrix() && to->is_matrix()) {
    return have_one_shape(from, to);
  }
  return from == to ||
         (from->is_number() && to->is_number() && (from->is_scalar() || from->components >= to->components));
}

void Checker::note_group_use(const Location& location) {
  if (kernel_->signature.reduction) {
    fail(location, "a reduction has no work group");
  } else if (kernel_->uses_group.file == nullptr) {
    kernel_->uses_group = location;
  }
}

void Checker::note_position_use(const Location& location) {
  if (kernel_->signature.reduction) {
    fail(location, "a reduction's operands have no position",
         "a kernel with accumulators has positions, as in: reduce(max) int last<>");
  }
  kernel_->uses_position = true;
}

void Checker::note_discard(const Location& location) {
  if (kernel_->result != void_type() || kernel_->signature.reduction) {
    fail(location, "only a void map kernel can discard");
  }
}

bool Checker::has_arguments(const Call& call, std::size_t count) {
  if (call.arguments.size() != count) {
    fail(call.location,
         fmt::format("'{}' takes {}, not {}", call.name, counted(count, "argument"), call.arguments.size()));
  }
  return call.arguments.size() == count;
}

Variable* Checker::stream_argument(const Expr* argument, std::string_view user) {
  Variable* variable = root_of(argument);
  if (variable == nullptr || !variable->is_stream()) {
    if (!argument->failed()) {
      fail(argument->location, fmt::format("{} needs a stream parameter", user),
           "name a parameter that is declared with <>");
    }
    return nullptr;
  }
  note_position_use(argument->location);
  variable->needs_stream = true;
  return variable;
}

Expr* Checker::index_of(Expr* stream, const Location& location) {
  const bool is_scatter = stream->kind == Kind::kVariable && stream->variable->is(ParameterKind::kScatter);
  Expr* position = make(Kind::kPosition, location, number_type(Scalar::kInt32, 4));
  if (is_scatter) {
    note_position_use(location);
  } else if (position->variable = stream_argument(stream, "'indexof'"); position->variable == nullptr) {
    return failure(location);
  }
  return convert(position, number_type(Scalar::kFloat, 4));
}

bool Checker::allows_atomics(const Expr* place) {
  Variable* variable = root_of(place);
  if (variable == nullptr || !(variable->is_shared || variable->is(ParameterKind::kScatter))) {
    fail(place->location, "atomics work only on shared memory and scatter outputs");
    return false;
  }
  variable->needs_atomics = true;
  return true;
}

Expr* Checker::bind_argument(const Function& callee, const Variable& parameter, Expr* argument) {
  const Type* type = parameter.type;
  if (argument->failed() || type->is(Type::Kind::kError)) {
    return failure(argument->location);
  }
  const auto mismatch = [&] {
    diagnostics_
        .error(argument->location,
               fmt::format("'{}' needs '{}' here, not '{}'", callee.name, type->name, argument->type->name))
        .see(parameter.location, "for this parameter");
    return failure(argument->location);
  };
  if (parameter.needs_stream &&
      stream_argument(argument, fmt::format("'{}' uses the position of '{}', so it", callee.name,
                                            parameter.name)) == nullptr) {
    return failure(argument->location);
  }
  if (type->is(Type::Kind::kGrid)) {
    if (argument->type->rank != type->rank || argument->type->innermost() != type->element) {
      return mismatch();
    }
    if (Variable* variable = root_of(argument)) {
      note_run_time_index(*variable);
    }
    const bool valid = (!parameter.is(ParameterKind::kScatter) || is_writable(argument)) &&
                       (!parameter.needs_atomics || allows_atomics(argument));
    return valid ? argument : failure(argument->location);
  }
  if (!parameter.is_copied_out()) {
    return convert(argument, type);
  }
  if (parameter.is(ParameterKind::kVout) &&
      !(argument->kind == Kind::kVariable && argument->variable->is(ParameterKind::kVout) &&
        argument->type == type)) {
    return fail(argument->location,
                fmt::format("'{}' needs a 'vout' parameter of type '{}' here", callee.name, type->name));
  }
  if (!fits(type, argument->type)) {
    return mismatch();
  }
  return is_value(argument) && is_writable(argument) ? argument : failure(argument->location);
}

Expr* Checker::call_kernel(Function& callee, Call& call) {
  callee.is_called = true;
  await(callee.awaits);
  if (call.arguments.size() != callee.parameters.size()) {
    diagnostics_
        .error(call.location,
               fmt::format("'{}' takes {}, not {}", call.name, counted(callee.parameters.size(), "argument"),
                           call.arguments.size()))
        .see(callee.location, "defined here");
    return failure(call.location);
  }
  const int errors = diagnostics_.error_count();
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    call.arguments[i] = bind_argument(callee, *callee.parameters[i], call.arguments[i]);
  }
  if (callee.uses_group.file != nullptr) {
    note_group_use(call.location);
  }
  if (callee.uses_position && diagnostics_.error_count() == errors) {
    note_position_use(call.location);
  }
  Expr* result = make(Kind::kCall, call.location, callee.result, std::move(call.arguments));
  result->callee = &callee;
  result->has_calls = true;
  result->is_noticeable = result->is_noticeable || callee.is_noticeable;
  kernel_->is_noticeable = kernel_->is_noticeable || callee.is_noticeable;
  result->has_effects = result->has_effects || callee.has_effects;
  kernel_->has_effects = kernel_->has_effects || callee.uses_group.file != nullptr;
  if ((callee.body->exits & kDiscard) != 0) {
    note_discard(call.location);
    result->may_discard = true;
  }
  result->depth = std::max(result->depth, callee.body->depth + 1);
  check_depth(result->depth, call.location);
  return result;
}

Expr* Checker::complex_operand(Expr* value, const Type* type, std::string_view user) {
  if (value->type->is_scalar()) {
    return make(Kind::kConstruct, value->location, type, {convert(value, number_type(type->scalar))});
  }
  if (value->type->components != 2) {
    return fail(value->location,
                fmt::format("'{}' needs a complex number, not '{}'", user, value->type->name),
                "give a float2 or a double2, with the real part in x");
  }
  return convert(value, type);
}

Expr* Checker::call_builtin(const Builtin& builtin, Call& call) {
  using enum Builtin::Takes;
  if (!has_arguments(call, builtin.inputs + builtin.outputs)) {
    return failure(call.location);
  }
  const std::span<Expr*> inputs = std::span(call.arguments).first(builtin.inputs);
  if (builtin.per_component != nullptr && builtin.gives == Builtin::Gives::kSame &&
      builtin.takes != kIntegers &&
      std::ranges::any_of(inputs, [](const Expr* input) { return input->type->is_matrix(); })) {
    return call_elementwise(builtin, call);
  }
  const bool takes_reals = builtin.takes == kReals || builtin.takes == kFloats || builtin.takes == kComplex;
  Scalar scalar = takes_reals ? Scalar::kFloat : Scalar::kInt32;
  int width = 1;
  for (const Expr* input : inputs) {
    if (!is_number(input, fmt::format("'{}'", call.name))) {
      return failure(call.location);
    }
    if (builtin.takes == kIntegers && input->type->is_real()) {
      return fail(input->location,
                  fmt::format("'{}' needs an integer, not '{}'", call.name, input->type->name));
    }
    const bool is_wide = ir::is_wide(input->type->value_type());
    if ((builtin.takes == kFloats && input->type->scalar == Scalar::kDouble) ||
        (builtin.takes == kWords && is_wide)) {
      return fail(input->location, fmt::format("'{}' has no form for '{}'", call.name, input->type->name),
                  "cast the argument to a type of 32 bits");
    }
    if (builtin.takes == kWide && !is_wide) {
      return fail(input->location, fmt::format("'{}' needs 64 bits, not '{}'", call.name, input->type->name));
    }
    const bool has_uint =
        std::ranges::any_of(inputs, [](const Expr* each) { return each->type->scalar == Scalar::kUint32; });
    scalar = common_scalar(scalar, has_uint && is_plain_long(input) ? Scalar::kUint32 : input->type->scalar);
    width = combined_width(width, input->type->components);
  }
  const Type* type = number_type(scalar, builtin.width != 0 ? builtin.width : width);
  const auto is_whole = [](const Expr* input) { return !input->type->is_real(); };
  const bool follows_inputs = builtin.takes == kReals
                                  ? are_adaptable(inputs) || std::ranges::all_of(inputs, is_whole)
                                  : builtin.takes == kNumbers && are_adaptable(inputs);
  const bool adaptable =
      follows_inputs && builtin.gives == Builtin::Gives::kSame && builtin.outputs == 0 && type->is_scalar();
  for (Expr*& input : inputs) {
    input = builtin.takes == kComplex ? complex_operand(input, type, call.name) : convert(input, type);
  }
  for (const Expr* output : std::span(call.arguments).last(builtin.outputs)) {
    if (!is_writable(output)) {
      return failure(call.location);
    }
    if (!fits(type, output->type)) {
      return fail(output->location,
                  fmt::format("cannot convert '{}' to '{}'", type->name, output->type->name));
    }
  }
  Expr* result = make(Kind::kBuiltin, call.location, result_type(builtin, type), std::move(call.arguments));
  result->builtin = &builtin;
  result->adaptable = adaptable;
  result->has_effects = result->has_effects || builtin.outputs > 0;
  return result;
}

Expr* Checker::call_atomic(ir::Atomic atomic, Call& call) {
  if (!has_arguments(call, atomic == ir::Atomic::kCompareSwap ? 3 : 2) || call.arguments[0]->failed()) {
    return failure(call.location);
  }
  const Expr* place = call.arguments[0];
  const Type* type = place->type;
  const bool takes_reals =
      atomic == ir::Atomic::kAdd || atomic == ir::Atomic::kMin || atomic == ir::Atomic::kMax;
  if (!type->is_scalar() || type->size < 4 || (type->is_real() && !takes_reals)) {
    return fail(place->location, fmt::format("'{}' needs one {} of 32 or 64 bits, not '{}'", call.name,
                                             takes_reals ? "number" : "integer", type->name));
  }
  if (!allows_atomics(place) || !is_writable(place)) {
    return failure(call.location);
  }
  for (Expr*& value : std::span(call.arguments).subspan(1)) {
    value = convert(value, type);
  }
  Expr* result = make(Kind::kAtomic, call.location, type, std::move(call.arguments));
  result->atomic = atomic;
  result->has_effects = true;
  return result;
}

Expr* Checker::call_intrinsic(Call& call) {
  const Type* int4 = number_type(Scalar::kInt32, 4);
  const bool takes_argument = call.name == "push" || call.name == "extentof";
  if (!has_arguments(call, takes_argument ? 1 : 0) || (takes_argument && call.arguments[0]->failed())) {
    return failure(call.location);
  }
  if (call.name == "instance") {
    note_position_use(call.location);
    return make(Kind::kPosition, call.location, int4);
  }
  if (call.name == "instanceInGroup") {
    note_group_use(call.location);
    return make(Kind::kGroupPosition, call.location, int4);
  }
  if (call.name == "extentof") {
    Expr* argument = call.arguments[0];
    const bool is_array = argument->type->rank > 0 && argument->type->rank <= kMaxRank;
    Expr* result = make(Kind::kExtent, call.location, int4, {argument});
    result->variable = is_array ? nullptr : stream_argument(argument, "'extentof'");
    return is_array || result->variable != nullptr ? result : failure(call.location);
  }
  Expr* result = make(takes_argument ? Kind::kPush : Kind::kBarrier, call.location, void_type());
  result->has_effects = kernel_->has_effects = true;
  if (!takes_argument) {
    note_group_use(call.location);
    return result;
  }
  const Expr* argument = call.arguments[0];
  if (argument->kind != Kind::kVariable || !argument->variable->is(ParameterKind::kVout)) {
    return fail(argument->location, "'push' needs a 'vout' parameter",
                "assign the value to that parameter, then push the parameter");
  }
  result->variable = argument->variable;
  return result;
}

bool Checker::is_host_hook(std::string_view name) const {
  return !kernels_.contains(name) && find_builtin(name) == nullptr &&
         host_.functions.contains(hook_name(name));
}

Expr* Checker::call_unknown(const Token& callee) {
  const std::string_view name = callee.text;
  if (diagnostics_.full() || abandoned_.contains(name) || !undeclared_.insert(name).second) {
    return failure(callee.location);
  }
  if (name == kernel_->name) {
    return fail(callee.location, fmt::format("'{}' calls itself, but kernels cannot recurse", name),
                "write it as a loop");
  }
  if (host_.kernels.contains(name)) {
    return fail(callee.location, fmt::format("kernel '{}' is not defined before this call", name),
                "a kernel can call only those above it, in its own file or a header");
  }
  if (is_host_hook(name)) {
    return fail(callee.location,
                fmt::format("a kernel cannot use the result of the host hook '{}'", hook_name(name)),
                fmt::format("write '{}' as a kernel", name));
  }
  if (host_.functions.contains(name)) {
    return fail(callee.location, fmt::format("a kernel cannot call the host function '{}'", name),
                "declare that function 'kernel', or call it on the host and pass the result in");
  }
  std::vector<std::string_view> known(std::begin(kAtomics), std::end(kAtomics));
  known.insert(known.end(), std::begin(kIntrinsics), std::end(kIntrinsics));
  for (const Builtin& builtin : builtins()) {
    known.push_back(builtin.name);
  }
  for (const MatrixFunction& function : matrix_functions()) {
    known.push_back(function.name);
  }
  for (const SubgroupFunction& function : subgroup_functions()) {
    known.push_back(function.name);
  }
  for (const auto& entry : kernels_) {
    known.push_back(entry.first);
  }
  return fail(
      callee.location, fmt::format("'{}' is neither a kernel nor a built-in function", name),
      advice_for(name, known, "define it as a kernel above this one, or include the header that does"));
}

bool Checker::check_callee(const Token& callee) {
  const bool computes_a_value =
      find_builtin(callee.text) != nullptr || find_matrix_function(callee.text) != nullptr;
  if (kernel_ == nullptr) {
    const bool is_builtin = computes_a_value && !kernels_.contains(callee.text);
    if (!is_builtin) {
      fail(callee.location, "a constant can call only built-in functions");
    }
    return is_builtin;
  }
  const auto lists = [&](const auto& names) {
    return std::ranges::find(names, callee.text) != std::end(names);
  };
  const bool known = kernels_.contains(callee.text) || computes_a_value ||
                     find_subgroup_function(callee.text) != nullptr || lists(kAtomics) || lists(kIntrinsics);
  if (!known) {
    call_unknown(callee);
  }
  return known;
}

Expr* Checker::call(const Token& callee, std::vector<Expr*> arguments, const Location& location) {
  Call call{callee.text, std::move(arguments), location};
  if (kernel_ != nullptr && abandoned_.contains(call.name)) {
    return failure(location);
  }
  if (Expr* result = call_overloaded(callee, call)) {
    return result;
  }
  if (const Builtin* builtin = find_builtin(call.name)) {
    return call_builtin(*builtin, call);
  }
  if (const MatrixFunction* function = find_matrix_function(call.name)) {
    return call_matrix_function(*function, call);
  }
  if (const SubgroupFunction* function = find_subgroup_function(call.name)) {
    return call_subgroup_function(*function, call);
  }
  if (const auto* atomic = std::ranges::find(kAtomics, call.name); atomic != std::end(kAtomics)) {
    return call_atomic(static_cast<ir::Atomic>(atomic - std::begin(kAtomics)), call);
  }
  return call.name == "sample" || call.name == "write" ? call_on_image(call) : call_intrinsic(call);
}

}  // namespace runnel::language
