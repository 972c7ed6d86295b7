#include <fmt/format.h>

#include <algorithm>

#include "runtime/language/check/checker.hpp"

namespace runnel::language {
namespace {

/// Whether a vector condition has a part that GLSL would apply to the vectors as wholes.
bool tests_equality(const Expr* test) {
  if (test->type->is_scalar()) {
    return false;
  }
  if (test->kind == Expr::Kind::kBinary && test->binary->family == BinaryOperator::Family::kComparison) {
    return test->binary->op == ir::Op::kEq || test->binary->op == ir::Op::kNe;
  }
  return test->type->scalar == Scalar::kBool && std::ranges::any_of(test->operands, tests_equality);
}

}  // namespace

Statement* Checker::finish(Statement statement) {
  for (const Expr* value : {statement.value, statement.step}) {
    if (value != nullptr) {
      statement.exits |= value->may_discard ? kDiscard : 0;
      statement.depth = std::max(statement.depth, value->depth + 1);
    }
  }
  for (const Statement* child : statement.children) {
    statement.exits |= child->exits;
    statement.depth = std::max(statement.depth, child->depth + 1);
  }
  check_depth(statement.depth, statement.location);
  return &tree_.statements.emplace_back(std::move(statement));
}

Statement* Checker::block(const Location& location, std::vector<Statement*> children) {
  const bool may_finish = std::ranges::all_of(children, &Statement::may_finish);
  return finish({.location = location, .children = std::move(children), .may_finish = may_finish});
}

Statement* Checker::expression_statement(Expr* value) {
  if (value->type != void_type()) {
    is_value(value);
    warn_if_unused(value, "assign it, or remove the statement");
  }
  return finish({.kind = Statement::Kind::kExpression, .location = value->location, .value = value});
}

Expr* Checker::condition(Expr* value) {
  if (!is_number(value, "a condition")) {
    return failure(value->location);
  }
  const bool tests_difference = value->kind == Expr::Kind::kBinary && value->binary->op == ir::Op::kNe;
  if (tests_equality(value) && !tests_difference) {
    object(value->location, "this condition is a vector, and would hold if any one component does",
           "say which is meant with all() or any()");
  } else if (!value->type->is_scalar()) {
    diagnostics_.warning(value->location, "this condition is a vector, and holds if any component does")
        .help("say which is meant with any() or all()");
  }
  return value;
}

Statement* Checker::if_statement(const Location& location, Expr* test, std::vector<Statement*> arms) {
  const bool may_finish = arms.size() == 1 || std::ranges::any_of(arms, &Statement::may_finish);
  return finish({.kind = Statement::Kind::kIf,
                 .location = location,
                 .value = test,
                 .children = std::move(arms),
                 .may_finish = may_finish});
}

Statement* Checker::loop(Statement::Kind kind, const Location& location, Expr* test, Expr* step,
                         Statement* body) {
  if (step != nullptr && step->type != void_type()) {
    is_value(step);
  }
  Statement* result =
      finish({.kind = kind, .location = location, .value = test, .children = {body}, .step = step});
  kernel_->is_noticeable = true;
  const bool endless = test == nullptr || test->constant.value_or(0) != 0;
  result->may_finish = !endless || (body->exits & kBreak) != 0;
  result->exits &= ~(kBreak | kContinue);
  if (endless && !result->may_finish && result->exits == 0 && is_sound()) {
    fail(location, "this loop never ends", "give it a condition, a 'break' or a 'return'");
  }
  return result;
}

Expr* Checker::selector(Expr* value) {
  if (!is_number(value, "'switch'")) {
    return failure(value->location);
  }
  if (!value->type->is_scalar() || value->type->is_real()) {
    return fail(value->location, fmt::format("'switch' needs an integer, not '{}'", value->type->name),
                "cast it with (int)");
  }
  return convert(value, number_type(common_scalar(value->type->scalar, Scalar::kInt32)));
}

std::optional<std::int64_t> Checker::case_label(Expr* label, const Expr* selected) {
  if (label->failed() || selected->failed()) {
    return std::nullopt;
  }
  if (!label->constant) {
    fail(label->location, "a case label must be an integer constant");
    return std::nullopt;
  }
  return wrap_constant(*label->constant, selected->type->scalar);
}

Statement* Checker::switch_statement(const Location& location, Expr* selected,
                                     std::vector<Statement*> sections) {
  const bool may_run_out =
      std::ranges::none_of(sections, &Statement::is_default) || sections.back()->may_finish;
  Statement* result = finish({.kind = Statement::Kind::kSwitch,
                              .location = location,
                              .value = selected,
                              .children = std::move(sections)});
  result->may_finish = may_run_out || (result->exits & kBreak) != 0;
  result->exits &= ~kBreak;
  return result;
}

Statement* Checker::exit(Exit how, const Location& location, Expr* value) {
  const Type* result = kernel_->result;
  if (how == kDiscard) {
    note_discard(location);
  } else if (value != nullptr && result == void_type()) {
    fail(value->location, fmt::format("'{}' is void, so it cannot return a value", kernel_->name),
         "assign the value to an 'out' parameter");
  } else if (value != nullptr) {
    value = convert(value, result);
  } else if (how == kReturn && result->components > 0) {
    fail(location, fmt::format("'{}' must return a '{}'", kernel_->name, result->name));
  }
  return finish({.kind = Statement::Kind::kExit,
                 .location = location,
                 .value = value,
                 .exit = how,
                 .exits = how,
                 .may_finish = false});
}

}  // namespace runnel::language
