#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/ir/fold.hpp"
#include "runtime/ir/passes/settle_scatters.hpp"
#include "runtime/ir/passes/subgroups.hpp"
#include "runtime/language/builtins/matrix_functions.hpp"
#include "runtime/language/builtins/subgroup_functions.hpp"
#include "runtime/language/check/checker.hpp"
#include "runtime/language/lower/indices.hpp"
#include "runtime/language/lower/lowering.hpp"
#include "runtime/language/lower/sample.hpp"
#include "runtime/language/source/limits.hpp"

namespace runnel::language {
namespace {

using ir::Op;
using ir::Value;
using Kind = Expr::Kind;

Value literal(ir::Builder& builder, const Expr& expr) {
  const ir::Type type = expr.type->value_type();
  if (expr.constant) {
    return builder.constant(type, *expr.constant & (ir::is_long(type) ? UINT64_MAX : UINT32_MAX));
  }
  return type == ir::Type::kDouble
             ? builder.number(type, expr.literal.real)
             : builder.constant(type, std::bit_cast<std::uint32_t>(expr.literal.single));
}

/// Whether every value of the integer or bool `from` is one of the narrow integer `to`.
bool always_fits(Scalar from, Scalar to) {
  const ir::Type source = ir::value_type(from);
  return from == Scalar::kBool ||
         (size_of(from) < size_of(to) && (source == ir::Type::kUint || source == ir::value_type(to)));
}

Values reinterpret(ir::Builder& builder, const Values& values, const Type* type) {
  Values words;
  for (const Value value : values) {
    if (ir::is_long(builder.type_of(value))) {
      words.insert(words.end(), {builder.op(Op::kLowWord, value), builder.op(Op::kHighWord, value)});
    } else {
      words.push_back(value);
    }
  }
  Values result;
  auto next = words.begin();
  for (const ir::Type component : component_types(type)) {
    const int count = ir::is_long(component) ? 2 : 1;
    result.push_back(count == 1 ? *next : builder.emit(Op::kJoin, component, 0, 0, {next[0], next[1]}));
    next += count;
  }
  return result;
}

}  // namespace

Value Lowering::convert(Value value, Scalar from, Scalar to) {
  const ir::Type type = ir::value_type(to);
  if (from == to || to == Scalar::kBool) {
    return from == to ? value : truth(builder_, value);
  }
  if (!ir::is_integer(type) || size_of(to) >= 4 || always_fits(from, to)) {
    return builder_.type_of(value) == type ? value : builder_.convert(type, value);
  }
  // A narrow integer keeps the low bits. A float goes through int, so that -1.0 gives what -1 does.
  const std::uint32_t bits = 8 * size_of(to);
  value = builder_.convert(
      type, ir::is_real(builder_.type_of(value)) ? builder_.convert(ir::Type::kInt, value) : value);
  if (type == ir::Type::kUint) {
    return builder_.op(Op::kAnd, value, builder_.word((1U << bits) - 1));
  }
  const Value spare = builder_.constant(type, 32 - bits);
  return builder_.op(Op::kShr, builder_.op(Op::kShl, value, spare), spare);
}

Values Lowering::convert(const Values& values, const Type* from, const Type* to) {
  if (from == to) {
    return values;
  }
  Values converted;
  for (int i = 0; i < to->components; ++i) {
    converted.push_back(convert(values[std::min(i, from->components - 1)], from->scalar, to->scalar));
  }
  return converted;
}

Place Lowering::place_of(const Expr& expr, bool to_write) {
  if (expr.kind == Kind::kVariable) {
    const Place& place = bindings_.at(expr.variable).place;
    work_ += place.type()->innermost()->components / kVariablesPerWork;
    return place;
  }
  if (expr.kind != Kind::kPart && expr.kind != Kind::kSubscript && expr.kind != Kind::kGather) {
    return Place::of_values(expr.type, evaluate(expr));
  }
  Place place = place_of(*expr.operands[0], to_write);
  if (expr.kind != Kind::kPart) {
    const bool has_edge_rule = expr.kind == Kind::kGather && place.edge() != EdgeRule::kClamp;
    Values position;
    for (const Expr* index : std::span(expr.operands).subspan(1)) {
      Values values = evaluate(*index);
      for (Value& value : values) {
        value = has_edge_rule ? value : as_index(builder_, value);
      }
      position.insert(position.begin(), values.begin(), values.end());
    }
    if (has_edge_rule) {
      position = apply_edge_rule(builder_, place, position);
    }
    if (expr.kind == Kind::kGather || to_write) {
      const Position line = expr.location.position();
      accesses_.try_emplace({line.file, line.line}, expr.location);
    }
    if (marks_ && !has_edge_rule) {
      marks_->access(expr, place, position, to_write);
    }
    place.locate(builder_, position);
    place.retype(expr.type);
  } else if (place.type()->is_number()) {
    place.select(expr.type, expr.parts);
  } else {
    std::vector<int> components(expr.type->components);
    std::iota(components.begin(), components.end(), expr.parts[0]);
    place.select(expr.type, components);
  }
  return place;
}

Values Lowering::apply(const Expr& expr, const Values& left, const Values& right) {
  const BinaryOperator& op = *expr.binary;
  Values result;
  for (std::size_t i = 0; i < left.size(); ++i) {
    result.push_back(op.swapped ? builder_.op(op.op, right[i], left[i])
                                : builder_.op(op.op, left[i], right[i]));
  }
  if (marks_) {
    marks_->arithmetic(expr, left, right, result);
  }
  return result;
}

std::optional<Value> Lowering::update_atomically(const Expr& expr, const Place& target, Value value) {
  const Value index = target.shared_index(builder_);
  const Value base = index == ir::kNone ? ir::kNone : ir::split_offset(kernel_, index).base;
  const bool may_collide = index != ir::kNone && (base == ir::kNone || kernel_[base].op != Op::kLocalId);
  // The planner of scatters sees only words, so the update of a long is settled here too.
  const bool scatters_long =
      target.is_in_parameter() && expr.type->is_number() && ir::is_long(expr.type->value_type());
  if (!(may_collide || scatters_long) || kernel_.checks != ir::Checks::kEnforced) {
    return std::nullopt;
  }
  const Op op = expr.binary->op;
  const std::optional<ir::Atomic> atomic = ir::atomic_for(op);
  const ir::Type type = expr.type->value_type();
  if (atomic && expr.type->is_scalar() && ir::is_integer(type) && expr.type->size >= 4 &&
      ir::is_integer(builder_.type_of(value))) {
    value = builder_.convert(type, op == Op::kSub ? builder_.op(Op::kNeg, value) : value);
    return target.update(builder_, *atomic, value, value);
  }
  return std::nullopt;
}

Values Lowering::short_circuit(const Expr& expr) {
  const Values condition = evaluate(*expr.operands[0]);
  const Place result = Place::in_variables(builder_, expr.type);
  const bool selects = expr.kind == Kind::kSelect;
  const bool skips_if_true = !selects && expr.binary->op == Op::kOr;
  builder_.begin_if(skips_if_true ? builder_.op(Op::kNot, condition[0]) : condition[0]);
  result.write(builder_, evaluate(*expr.operands[1]));
  builder_.begin_else();
  result.write(builder_, selects ? evaluate(*expr.operands[2]) : condition);
  builder_.end_if();
  return result.read(builder_);
}

Values Lowering::assign(const Expr& expr) {
  const Type* operation = expr.operands[1]->type;
  Values values = evaluate(*expr.operands[1]);
  const Place target = place_of(*expr.operands[0], true);
  visit(expr.location, 0);
  Values old;
  if (expr.binary != nullptr) {
    if (const std::optional<Value> before = update_atomically(expr, target, values[0])) {
      old = {*before};
      return expr.gives_old_value ? old
                                  : apply(expr, old, {builder_.convert(expr.type->value_type(), values[0])});
    }
    old = target.read(builder_);
    values = convert(apply(expr, convert(old, expr.type, operation), values), operation, expr.type);
  }
  target.write(builder_, values);
  return expr.gives_old_value ? old : values;
}

Values Lowering::call(const Expr& expr) {
  const Function& callee = *expr.callee;
  // All arguments come first, since one may call the same kernel and so rebind its parameters.
  std::vector<Place> arguments;
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    const Variable& parameter = *callee.parameters[i];
    const bool by_name = parameter.type->is(Type::Kind::kGrid) || parameter.is_copied_out();
    arguments.push_back(by_name ? place_of(*expr.operands[i], parameter.is_copied_out())
                                : Place::of_values(parameter.type, evaluate(*expr.operands[i])));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Variable& parameter = *callee.parameters[i];
    const Expr* argument = expr.operands[i];
    const Variable* root = root_of(argument->kind == Kind::kConvert ? argument->operands[0] : argument);
    const std::int32_t stream = root != nullptr ? bindings_.at(root).stream : ir::kDomain;
    if (parameter.type->is(Type::Kind::kGrid)) {
      arguments[i].set_edge(parameter.edge.value_or(arguments[i].edge()));
      bindings_.insert_or_assign(&parameter, Binding{arguments[i]});
    } else {
      bind(parameter, convert(arguments[i].read(builder_), arguments[i].type(), parameter.type), stream);
    }
  }
  Values result = run(callee);
  visit(expr.location, 0);
  const bool guarded = (callee.body->exits & kDiscard) != 0;
  if (guarded) {
    builder_.begin_if(still_running(kDiscard));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Variable& parameter = *callee.parameters[i];
    if (parameter.is_copied_out() && parameter.assigned) {
      arguments[i].write(builder_, convert(bindings_.at(&parameter).place.read(builder_), parameter.type,
                                           arguments[i].type()));
    }
  }
  if (guarded) {
    builder_.end_if();
  }
  return result;
}

Values Lowering::call_builtin(const Expr& expr) {
  const Builtin& builtin = *expr.builtin;
  std::vector<Values> inputs;
  for (const Expr* input : std::span(expr.operands).first(builtin.inputs)) {
    inputs.push_back(evaluate(*input));
  }
  visit(expr.location, 0);
  Values results = builtin.expand(builder_, inputs);
  const Type* type = expr.operands[0]->type;
  auto next = results.begin() + expr.type->components;
  for (const Expr* output : std::span(expr.operands).last(builtin.outputs)) {
    const Values values = convert(Values(next, next + type->components), type, output->type);
    place_of(*output, true).write(builder_, values);
    next += type->components;
  }
  if (marks_) {
    marks_->builtin(expr, inputs, results);
  }
  results.resize(expr.type->components);
  return results;
}

Values Lowering::call_subgroup_function(const Expr& expr, const std::vector<Values>& operands) {
  if (expr.subgroup->needs_subgroups && kernel_.group_size % ir::kSubgroupSize != 0) {
    diagnostics_.fatal(expr.location,
                       fmt::format("'{}' needs whole subgroups, but the groups of '{}' have {} elements",
                                   expr.subgroup->name, launched_.name, kernel_.group_size),
                       fmt::format("make the group's size a multiple of {}", ir::kSubgroupSize));
  }
  group_calls_[static_cast<Value>(kernel_.code.size())] = &expr;
  return expr.subgroup->expand(builder_, operands.empty() ? Values() : operands[0],
                               operands.size() > 1 ? operands[1][0] : ir::kNone);
}

Values Lowering::along_axes(Op op, const Variable* stream) {
  std::int32_t slot = stream != nullptr ? bindings_.at(stream).stream : ir::kDomain;
  if (slot != ir::kDomain &&
      (launched_.parameters[slot]->is(ParameterKind::kVout) || launched_.parameters[slot]->combiner)) {
    slot = ir::kDomain;
  }
  Values values;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    values.push_back(builder_.emit(op, ir::Type::kInt, slot, axis));
  }
  return values;
}

void Lowering::push(const Variable& output) {
  const Binding& binding = bindings_.at(&output);
  const Values values = binding.place.read(builder_);
  std::int32_t component = 0;
  for (const Value value : values) {
    builder_.emit(Op::kPush, ir::Type::kVoid, binding.stream, component++, {value});
  }
}

Values Lowering::compute(const Expr& expr, const std::vector<Values>& operands) {
  Values result;
  switch (expr.kind) {
    case Kind::kLiteral:
      return {literal(builder_, expr)};
    case Kind::kConvert:
      return convert(operands[0], expr.operands[0]->type, expr.type);
    case Kind::kReinterpret:
      return reinterpret(builder_, operands[0], expr.type);
    case Kind::kConstruct: {
      for (const Values& operand : operands) {
        result.insert(result.end(), operand.begin(), operand.end());
      }
      const std::vector<ir::Type> types = component_types(expr.type);
      while (result.size() < types.size()) {
        result.push_back(builder_.constant(types[result.size()], 0));
      }
      return result;
    }
    case Kind::kUnary:
      for (const Value value : operands[0]) {
        result.push_back(builder_.op(expr.unary, value));
      }
      return result;
    case Kind::kBinary:
      return apply(expr, operands[0], operands[1]);
    case Kind::kSelect:
      for (std::size_t i = 0; i < operands[1].size(); ++i) {
        result.push_back(builder_.select(operands[0][std::min(i, operands[0].size() - 1)], operands[1][i],
                                         operands[2][i]));
      }
      return result;
    case Kind::kPosition:
      return along_axes(Op::kPosition, expr.variable);
    case Kind::kGroupPosition:
      for (int axis = 0; axis < kMaxRank; ++axis) {
        result.push_back(place_in_group(builder_, axis));
      }
      return result;
    case Kind::kPush:
      push(*expr.variable);
      return result;
    case Kind::kBarrier:
      group_calls_[static_cast<Value>(kernel_.code.size())] = &expr;
      builder_.emit(Op::kBarrier, ir::Type::kVoid);
      return result;
    case Kind::kMatrixFunction:
      return expr.matrix_function->expand(builder_, operands, *expr.operands[0]->type);
    case Kind::kSubgroup:
      return call_subgroup_function(expr, operands);
    default:  // A comma.
      return operands.back();
  }
}

std::vector<Values> Lowering::evaluate_operands(const Expr& expr) {
  std::vector<Values> operands;
  operands.reserve(expr.operands.size());
  for (const Expr* operand : expr.operands) {
    if (marks_) {
      marks_->enter_operand(expr, operands);
    }
    operands.push_back(evaluate(*operand));
    if (marks_) {
      marks_->leave_operand();
    }
  }
  return operands;
}

Values Lowering::evaluate(const Expr& expr) {
  const bool mixes = expr.kind == Kind::kPart || expr.kind == Kind::kSubscript ||
                     expr.kind == Kind::kGather || expr.kind == Kind::kCall || expr.kind == Kind::kSubgroup ||
                     expr.kind == Kind::kMatrixFunction ||
                     (expr.kind == Kind::kBuiltin && expr.builtin->per_component == nullptr);
  if (!marks_ || !mixes) {
    return evaluate_by_kind(expr);
  }
  marks_->enter_mixture();
  Values values = evaluate_by_kind(expr);
  marks_->leave_operand();
  return values;
}

Values Lowering::evaluate_by_kind(const Expr& expr) {
  visit(expr.location, 1 + expr.type->components);
  if (expr.kind == Kind::kVariable && expr.constant && expr.type->is_scalar()) {
    return {literal(builder_, expr)};
  }
  if (expr.short_circuits) {
    return short_circuit(expr);
  }
  switch (expr.kind) {
    case Kind::kVariable:
    case Kind::kPart:
    case Kind::kSubscript:
    case Kind::kGather: {
      const Place place = place_of(expr);
      visit(expr.location, 0);
      if (expr.is_in_table &&
          place.candidates() > std::max<std::size_t>(kMaxTableChoice, expr.type->components)) {
        diagnostics_.fatal(
            expr.location,
            fmt::format("this index chooses among more than {} numbers of a table at run time",
                        kMaxTableChoice),
            "each costs a step in every element; pass it as a gather array, or as 'const float t[N]'");
      }
      return place.read(builder_);
    }
    case Kind::kAssign:
      return assign(expr);
    case Kind::kCall:
      return call(expr);
    case Kind::kBuiltin:
      return call_builtin(expr);
    case Kind::kExtent:
      return expr.variable != nullptr ? along_axes(Op::kExtent, expr.variable)
                                      : place_of(*expr.operands[0]).extents(builder_);
    case Kind::kSample: {
      const Values position = evaluate(*expr.operands[1]);
      const Values flags = evaluate(*expr.operands[2]);
      return lower_sample(builder_, place_of(*expr.operands[0]), position, flags);
    }
    case Kind::kAtomic: {
      const Place place = place_of(*expr.operands[0], true);
      const Value second = evaluate(*expr.operands[1])[0];
      const Value last = expr.operands.size() > 2 ? evaluate(*expr.operands[2])[0] : second;
      return {place.update(builder_, expr.atomic, last, second)};
    }
    case Kind::kPrint:
    case Kind::kAssert:
      if (marks_) {
        const std::vector<Values> operands = evaluate_operands(expr);
        marks_->debugging_call(expr, operands);
      }
      return {};
    default: {
      const std::vector<Values> operands = evaluate_operands(expr);
      visit(expr.location, 0);
      return compute(expr, operands);
    }
  }
}

}  // namespace runnel::language
