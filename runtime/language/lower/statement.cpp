#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/ir/analysis/divergence.hpp"
#include "runtime/ir/passes/split_longs.hpp"
#include "runtime/language/builtins/subgroup_functions.hpp"
#include "runtime/language/lower/combiners.hpp"
#include "runtime/language/lower/lowering.hpp"
#include "runtime/language/source/limits.hpp"

namespace runnel::language {
namespace {

using ir::Op;
using ir::Value;

constexpr Exit kExits[] = {kBreak, kContinue, kReturn, kDiscard};
constexpr int kMostNestedGuards = 8;
constexpr int kLargestArrayInVariables = 256;  // In components.
constexpr std::size_t kWorkPerInstruction = 16;
constexpr std::size_t kNameBytesPerWork = 8;

bool is_plain_arithmetic(const Expr* expr) {
  using enum Expr::Kind;
  constexpr Expr::Kind kPlain[] = {kLiteral, kVariable, kPart, kConvert, kUnary, kBinary};
  return std::ranges::count(kPlain, expr->kind) > 0 &&
         std::ranges::all_of(expr->operands, is_plain_arithmetic);
}

/// The local number that a loop's step changes, if one step too many would change nothing else.
const Variable* counter_of(const Statement& loop) {
  if (loop.step == nullptr || loop.step->kind != Expr::Kind::kAssign ||
      (loop.value != nullptr && (loop.value->has_effects || loop.value->has_calls))) {
    return nullptr;
  }
  const Expr& target = *loop.step->operands[0];
  const bool is_local = target.kind == Expr::Kind::kVariable && !target.variable->kind &&
                        !target.variable->is_shared && target.type->is_number();
  return is_local && is_plain_arithmetic(loop.step->operands[1]) ? target.variable : nullptr;
}

}  // namespace

Lowering::Lowering(const Function& function, Rules rules, Diagnostics& diagnostics)
    : launched_(function),
      diagnostics_(diagnostics),
      kernel_{.signature = function.signature,
              .group_size = function.group.size(),
              .group_height = function.group.height,
              .group_depth = function.group.depth} {
  if (function.unchecked) {
    kernel_.checks = ir::Checks::kWaived;
  } else if (rules == Rules::kFormat1) {
    kernel_.checks = ir::Checks::kAdvisory;
  }
}

Lowering::Result Lowering::lower(const Function& function, Rules rules, Diagnostics& diagnostics,
                                 std::vector<CheckPoint>* points) {
  Lowering lowering(function, rules, diagnostics);
  if (points != nullptr) {
    lowering.marks_.emplace(lowering.builder_, *points);
  }
  lowering.launch();
  lowering.visit(function.location, 0);
  lowering.check_barriers();
  const std::size_t size = lowering.size();
  ir::Kernel kernel = ir::split_longs(std::move(lowering.kernel_));
  if (std::ranges::any_of(kernel.code, [&](const ir::Instruction& step) {
        return step.op == Op::kArrayAtomic && step.type != kernel.arrays[step.slot].type;
      })) {
    diagnostics.fatal(
        function.location,
        "a long in shared memory has only atomic sums and bitwise updates, which give no old value",
        "use an int, or a scatter array");
  }
  return {std::move(kernel), size, std::move(lowering.accesses_)};
}

std::size_t Lowering::size() const {
  return std::max(kernel_.code.size(), (work_ + builder_.steps()) / kWorkPerInstruction);
}

// A GPU may wait for ever at a barrier that part of a group never reaches.
void Lowering::check_barriers() const {
  if (const Value barrier = ir::first_divergent_barrier(kernel_); barrier != ir::kNone) {
    const Expr& call = *std::prev(group_calls_.upper_bound(barrier))->second;
    diagnostics_.fatal(
        call.location,
        fmt::format("some elements of a group of '{}' may not reach this {}", launched_.name,
                    call.subgroup != nullptr ? call.subgroup->name : "syncGroup"),
        "it is inside an if or a loop, or after an exit, whose condition can differ within the group; "
        "guard the work around it instead");
  }
}

void Lowering::visit(const Location& location, std::size_t work) {
  work_ += work;
  if (size() > kMaxInlinedSize) {
    diagnostics_.fatal(launched_.location,
                       fmt::format("'{}' has more than {} operations once its sub-kernels are inlined",
                                   launched_.name, kMaxInlinedSize),
                       "replace repeated calls with a loop, or split the kernel");
  }
  if (builder_.depth() > kMaxTreeDepth) {
    diagnostics_.fatal(
        launched_.location,
        fmt::format("'{}' has branches and loops more than {} deep once it is inlined and unrolled",
                    launched_.name, kMaxTreeDepth),
        "take '[unroll]' off loops that can end early");
  }
  const Position position = location.position();
  const auto [entry, is_new] =
      sites_.try_emplace({position.file, position.line}, static_cast<std::int32_t>(sites_.size()));
  if (is_new) {
    work_ += position.file.size() / kNameBytesPerWork;
    kernel_.sites.push_back({std::string(position.file), position.line});
  }
  builder_.set_site(entry->second);
}

void Lowering::bind(const Variable& parameter, Values values, std::int32_t stream) {
  if (!parameter.assigned) {
    bindings_.insert_or_assign(&parameter,
                               Binding{Place::of_values(parameter.type, std::move(values)), stream});
    return;
  }
  Place place = Place::in_variables(builder_, parameter.type);
  place.write(builder_, values);
  bindings_.insert_or_assign(&parameter, Binding{std::move(place), stream});
}

Values Lowering::first_values(const Variable& parameter, std::int32_t slot) {
  if (parameter.combiner && parameter.combiner->reduction == nullptr) {
    return identity_values(builder_, parameter);
  }
  // An accumulator with no identity is read as an input, which shows whether it is always assigned.
  const bool is_zero = parameter.is(ParameterKind::kVout) || (parameter.combiner && marks_);
  const Op read = parameter.is(ParameterKind::kConstant) ? Op::kUniform : Op::kInput;
  Values values;
  for (const ir::Type type : component_types(parameter.type)) {
    const auto component = static_cast<std::int32_t>(values.size());
    values.push_back(is_zero ? builder_.constant(type, 0) : builder_.emit(read, type, slot, component));
  }
  return values;
}

void Lowering::launch() {
  const auto count = static_cast<std::int32_t>(launched_.parameters.size());
  for (std::int32_t slot = 0; slot < count; ++slot) {
    const Variable& parameter = *launched_.parameters[slot];
    visit(parameter.location, 1);
    if (parameter.type->is(Type::Kind::kGrid)) {
      Place array = Place::in_parameter(parameter.type, slot);
      array.set_edge(parameter.edge.value_or(EdgeRule::kClamp));
      bindings_.emplace(&parameter, Binding{std::move(array)});
      continue;
    }
    bind(parameter, first_values(parameter, slot), slot);
  }

  const unsigned discards = launched_.body->exits & kDiscard;
  renew_flags(discards);
  run(launched_);

  visit(launched_.location, 1);
  if (discards != 0) {
    builder_.emit(Op::kDiscard, ir::Type::kVoid, 0, 0, {builder_.load(flags_.discarded)});
  }
  for (std::int32_t slot = 0; slot < count; ++slot) {
    const Variable* parameter = launched_.parameters[slot];
    if (parameter->is(ParameterKind::kOutput) || parameter->is(ParameterKind::kReduce)) {
      std::int32_t component = 0;
      for (const Value value : bindings_.at(parameter).place.read(builder_)) {
        builder_.emit(Op::kOutput, ir::Type::kVoid, slot, component++, {value});
      }
    }
  }
}

Values Lowering::run(const Function& function) {
  const Flags outer = flags_;
  const Place result = Place::in_variables(builder_, function.result);
  const Place* outer_result = std::exchange(result_, &result);
  if (function.result->components > 0) {
    result.write_zeros(builder_);
  }
  renew_flags(function.body->exits & kReturn);
  const ir::FloatMode outer_floats = builder_.float_mode();
  builder_.set_float_mode(function.floats != ir::kDefaultFloats ? function.floats : outer_floats);
  lower(*function.body);
  builder_.set_float_mode(outer_floats);
  flags_ = outer;
  result_ = outer_result;
  return result.read(builder_);
}

void Lowering::renew_flags(unsigned exits) {
  for (const Exit exit : kExits) {
    if ((exits & exit) != 0) {
      flags_.of(exit) = builder_.variable(ir::Type::kBool);
      builder_.store(flags_.of(exit), builder_.boolean(false));
    }
  }
}

Value Lowering::still_running(unsigned exits) {
  Value left = builder_.boolean(false);
  for (const Exit exit : kExits) {
    if ((exits & exit) != 0) {
      left = builder_.either(left, builder_.load(flags_.of(exit)));
    }
  }
  return builder_.op(Op::kNot, left);
}

Value Lowering::test(const Expr& condition) {
  const Values components[] = {evaluate(condition)};
  return find_builtin("any")->expand(builder_, components)[0];
}

void Lowering::lower(const Statement& statement) {
  visit(statement.location, 1);
  switch (statement.kind) {
    case Statement::Kind::kBlock:
      lower_sequence(statement.children);
      break;
    case Statement::Kind::kExpression:
      evaluate(*statement.value);
      break;
    case Statement::Kind::kDeclaration:
      lower_declaration(statement);
      break;
    case Statement::Kind::kIf:
      lower_if(statement);
      break;
    case Statement::Kind::kLoop:
    case Statement::Kind::kDoLoop:
      statement.unrolled ? lower_unrolled(statement) : lower_loop(statement);
      break;
    case Statement::Kind::kSwitch:
      lower_switch(statement);
      break;
    case Statement::Kind::kExit:
      if (statement.value != nullptr) {
        const Values values = evaluate(*statement.value);
        result_->write(builder_, values);
      }
      builder_.store(flags_.of(statement.exit), builder_.boolean(true));
      break;
  }
}

// What follows a statement that may exit goes inside a guard. Nested guards keep more values known,
// but past a few the last one is closed and opened again, so that the IR stays shallow.
void Lowering::lower_sequence(const std::vector<Statement*>& statements) {
  int guards = 0;
  unsigned untested = 0;
  unsigned tested_by_last = 0;
  for (const Statement* statement : statements) {
    if (untested != 0) {
      if (guards == kMostNestedGuards) {
        builder_.end_if();
        untested |= tested_by_last;
      } else {
        ++guards;
      }
      builder_.begin_if(still_running(untested));
      tested_by_last = untested;
    }
    lower(*statement);
    untested = statement->exits;
  }
  for (; guards > 0; --guards) {
    builder_.end_if();
  }
}

void Lowering::lower_declaration(const Statement& statement) {
  const Variable& variable = *statement.variable;
  const Type* type = variable.type;
  const bool addressed = variable.indexed_at_run_time || type->components > kLargestArrayInVariables;
  const bool in_arrays = variable.is_shared || (type->is(Type::Kind::kArray) && addressed);
  Place place =
      in_arrays ? Place::in_arrays(builder_, type, variable.is_shared) : Place::in_variables(builder_, type);
  work_ += type->innermost()->components;
  if (statement.value != nullptr) {
    place.write(builder_, evaluate(*statement.value));
  } else if (!variable.is_shared && (!in_arrays || loop_depth_ > 0)) {  // The IR's arrays start as zeros.
    place.write_zeros(builder_);
  }
  bindings_.insert_or_assign(&variable, Binding{std::move(place)});
}

void Lowering::lower_if(const Statement& statement) {
  const Value holds = test(*statement.value);
  if (const std::optional<std::uint64_t> known = builder_.constant_bits(holds)) {
    if (const std::size_t arm = *known != 0 ? 0 : 1; arm < statement.children.size()) {
      lower(*statement.children[arm]);
    }
    return;
  }
  builder_.begin_if(holds);
  lower(*statement.children[0]);
  if (statement.children.size() > 1) {
    builder_.begin_else();
    lower(*statement.children[1]);
  }
  builder_.end_if();
}

// Each pass stands inside the run-time tests of the earlier ones, where the counter is still known.
void Lowering::lower_unrolled(const Statement& loop) {
  const Statement& body = *loop.children[0];
  const Flags outer = flags_;
  renew_flags(body.exits & kBreak);
  int tests = 0;
  const auto goes_on = [&](Value condition) {
    const std::optional<std::uint64_t> known = builder_.constant_bits(condition);
    if (!known) {
      builder_.begin_if(condition);
      ++tests;
    }
    return known != 0U;
  };
  for (int pass = 0; loop.value == nullptr || goes_on(test(*loop.value)); ++pass) {
    if (pass == kMaxUnrolledPasses || tests > kMaxUnrolledExits) {
      diagnostics_.fatal(loop.location, "this loop cannot be unrolled",
                         fmt::format("constants must end it within {} passes, or {} if it can end sooner",
                                     kMaxUnrolledPasses, kMaxUnrolledExits));
    }
    renew_flags(body.exits & kContinue);
    lower(body);
    if (!goes_on(still_running(body.exits & ~kContinue))) {
      break;
    }
    if (loop.step != nullptr) {
      evaluate(*loop.step);
    }
  }
  for (; tests > 0; --tests) {
    builder_.end_if();
  }
  flags_ = outer;
}

void Lowering::lower_loop_test(const Statement& loop, unsigned exits) {
  const Expr* condition = loop.value;
  const Value running = still_running(exits);
  if (condition == nullptr) {
    builder_.loop_while(running);
  } else if (exits == 0 || !(condition->has_effects || condition->has_calls || marks_)) {
    builder_.loop_while(builder_.both(running, test(*condition)));
  } else {
    const std::int32_t holds = builder_.variable(ir::Type::kBool);
    builder_.store(holds, builder_.boolean(false));
    builder_.begin_if(running);
    builder_.store(holds, test(*condition));
    builder_.end_if();
    builder_.loop_while(builder_.load(holds));
  }
}

// A counter also steps in elements that are leaving early, so it stays the same in all of them, and bounds
// the loop. It gets its true value back afterwards.
void Lowering::lower_loop(const Statement& loop) {
  const Statement& body = *loop.children[0];
  const unsigned body_exits = body.exits & ~kContinue;
  const Variable* counter = body_exits != 0 && !marks_ ? counter_of(loop) : nullptr;
  const auto count = [&] { return bindings_.at(counter).place.read(builder_); };
  std::optional<Place> true_count;
  if (counter != nullptr) {
    true_count.emplace(Place::in_variables(builder_, counter->type)).write(builder_, count());
  }
  const Flags outer = flags_;
  renew_flags(body.exits & kBreak);
  builder_.begin_loop();
  ++loop_depth_;
  if (loop.kind == Statement::Kind::kLoop) {
    lower_loop_test(loop, body_exits | loop.exits);
  }
  renew_flags(body.exits & kContinue);
  lower(body);
  if (true_count) {
    true_count->write(builder_, count());
    evaluate(*loop.step);
    builder_.begin_if(still_running(body_exits));
    true_count->write(builder_, count());
    builder_.end_if();
  } else if (loop.step != nullptr && body_exits != 0) {
    builder_.begin_if(still_running(body_exits));
    evaluate(*loop.step);
    builder_.end_if();
  } else if (loop.step != nullptr) {
    evaluate(*loop.step);
  }
  if (loop.kind == Statement::Kind::kDoLoop) {
    lower_loop_test(loop, body_exits);
  }
  --loop_depth_;
  builder_.end_loop();
  if (true_count) {
    bindings_.at(counter).place.write(builder_, true_count->read(builder_));
  }
  flags_ = outer;
}

// A section runs if it or an earlier one is selected, and nothing has left the switch.
void Lowering::lower_switch(const Statement& statement) {
  const Value selected = evaluate(*statement.value)[0];
  const ir::Type type = builder_.type_of(selected);
  Values matches;
  Value any_match = builder_.boolean(false);
  unsigned exits = 0;
  for (const Statement* section : statement.children) {
    Value match = builder_.boolean(false);
    for (const std::int64_t label : section->labels) {
      const Value constant = builder_.constant(type, label & (ir::is_long(type) ? UINT64_MAX : UINT32_MAX));
      match = builder_.either(match, builder_.equal(selected, constant));
    }
    matches.push_back(match);
    any_match = builder_.either(any_match, match);
    exits |= section->exits;
  }

  const Flags outer = flags_;
  renew_flags(exits & kBreak);
  Value falls_in = builder_.boolean(false);
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Statement& section = *statement.children[i];
    Value runs = builder_.either(matches[i], falls_in);
    if (section.is_default) {
      runs = builder_.either(runs, builder_.op(Op::kNot, any_match));
    }
    builder_.begin_if(runs);
    lower(section);
    builder_.end_if();
    falls_in =
        section.may_finish ? builder_.both(runs, still_running(section.exits)) : builder_.boolean(false);
  }
  flags_ = outer;
}

}  // namespace runnel::language
