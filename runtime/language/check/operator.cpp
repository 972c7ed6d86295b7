#include <fmt/format.h>

#include "runtime/language/check/checker.hpp"

namespace runnel::language {
namespace {

using Family = BinaryOperator::Family;
using Kind = Expr::Kind;

Scalar promoted(const Expr* value) { return common_scalar(value->type->scalar, Scalar::kInt32); }

}  // namespace

bool Checker::must_skip(const Expr* test, std::initializer_list<const Expr*> operands, std::string_view op) {
  bool skips = false;
  for (const Expr* operand : operands) {
    if (operand->has_effects && !test->type->is_scalar()) {
      object(operand->location,
             fmt::format("this has an effect, but '{}' on a vector evaluates all its operands", op),
             "make the condition a scalar with any() or all(), or move the effect to a statement of its own",
             /*brook_allows=*/false);
    }
    skips = skips || operand->has_effects || operand->is_noticeable;
  }
  return skips && test->type->is_scalar();
}

void Checker::warn_if_unused(const Expr* value, std::string help) {
  if (value->has_effects || value->has_calls || value->type->components == 0) {
    return;
  }
  const bool compares = value->kind == Kind::kBinary && value->binary->op == ir::Op::kEq;
  diagnostics_.warning(value->location, compares ? "this comparison has no effect" : "this value is not used")
      .help(compares ? "to assign, write '='" : std::move(help));
}

Expr* Checker::unary(const Token& op, Expr* operand) {
  const Location location = op.location.through(operand->location);
  if (operand->type->is_matrix() && (op.is("-") || op.is("+"))) {
    return make(op.is("+") ? Kind::kConvert : Kind::kUnary, location, operand->type, {operand});
  }
  if (!is_number(operand, fmt::format("'{}'", op.text))) {
    return failure(location);
  }
  if (op.is("~") && operand->type->is_real()) {
    return fail(location, fmt::format("'~' needs an integer, not '{}'", operand->type->name));
  }
  if (op.is("-") && operand->kind == Kind::kLiteral && operand->literal.kind == Literal::Kind::kInteger &&
      operand->literal.decimal && !operand->literal.is_long &&
      operand->constant == -std::int64_t{INT32_MIN}) {
    return integer(INT32_MIN, Scalar::kInt32, location);
  }
  const Type* type = number_type(op.is("!") ? Scalar::kBool : promoted(operand), operand->type->components);
  operand = convert(operand, type);
  Expr* result = make(op.is("+") ? Kind::kConvert : Kind::kUnary, location, type, {operand});
  result->unary = op.is("-") ? ir::Op::kNeg : ir::Op::kNot;
  result->adaptable = operand->adaptable;
  if (const std::optional<std::int64_t> value = operand->constant) {
    const auto bits = static_cast<std::uint64_t>(*value);
    const std::uint64_t negated = op.is("-") ? -bits : ~bits;
    result->constant = wrap_constant(static_cast<std::int64_t>(op.is("+") ? bits : negated), type->scalar);
    if (op.is("!")) {
      result->constant = *value == 0;
    }
  }
  return result;
}

const Type* Checker::operation_type(const BinaryOperator& op, const Expr* left, const Expr* right) {
  const std::string user = fmt::format("'{}'", op.spelling);
  if (op.family == Family::kArithmetic && (left->type->is_matrix() || right->type->is_matrix())) {
    return elementwise_type(std::array{left, right}, user);
  }
  if (!is_number(left, user) || !is_number(right, user)) {
    return nullptr;
  }
  for (const Expr* operand : {left, right}) {
    if ((op.family == Family::kBitwise || op.family == Family::kShift) && operand->type->is_real()) {
      fail(operand->location, fmt::format("{} needs an integer, not '{}'", user, operand->type->name),
           "convert the value with (int), or take its bits with asuint()");
      return nullptr;
    }
  }
  Scalar scalar = op.family == Family::kShift ? promoted(left) : common_scalar_of(left, right);
  if (op.family == Family::kLogical) {
    scalar = Scalar::kBool;
  }
  return number_type(scalar, combined_width(left->type->components, right->type->components));
}

Expr* Checker::binary(const BinaryOperator& op, Expr* left, Expr* right) {
  const Location location = left->location.through(right->location);
  const Type* type = operation_type(op, left, right);
  if (type == nullptr) {
    return failure(location);
  }
  const bool short_circuits = op.family == Family::kLogical && must_skip(left, {right}, op.spelling);
  if (is_port() && op.op == ir::Op::kDiv && left->kind == Kind::kLiteral && right->kind == Kind::kLiteral &&
      left->constant && right->constant.value_or(0) != 0 &&
      *left->constant % right->constant.value_or(1) != 0) {
    diagnostics_
        .warning(location, "this divides integers and drops the remainder; BrookGPU's CPU runtime keeps it")
        .help("write one of them with a decimal point");
  }
  const bool adaptable = op.family == Family::kArithmetic && are_adaptable(std::array{left, right});
  left = convert_operand(left, type);
  right = convert_operand(right, type);
  const Type* gives = op.family == Family::kComparison ? number_type(Scalar::kBool, type->components) : type;
  Expr* result = make(Kind::kBinary, location, gives, {left, right});
  result->binary = &op;
  result->short_circuits = short_circuits;
  result->adaptable = adaptable;
  // The tree folds in signed arithmetic, and leaves the largest ulongs to the IR.
  if (left->constant && right->constant &&
      (type->scalar != Scalar::kUint64 || (*left->constant | *right->constant) >= 0)) {
    const std::int64_t second =
        op.family == Family::kShift ? *right->constant & (8 * size_of(type->scalar) - 1) : *right->constant;
    result->constant = wrap_constant(op.fold(*left->constant, second), gives->scalar);
  }
  return result;
}

Expr* Checker::select(Expr* test, Expr* yes, Expr* no) {
  const Location location = test->location.through(no->location);
  if (!is_number(test, "a condition") || !is_value(yes) || !is_value(no)) {
    return failure(location);
  }
  const bool short_circuits = must_skip(test, {yes, no}, "?:");
  const bool per_component = dialect_ == Dialect::kBrook && !test->type->is_scalar();
  const Type* type = yes->type;
  if (type->is_number() && no->type->is_number()) {
    const int width = combined_width(type->components, no->type->components);
    type = number_type(type->scalar == no->type->scalar ? type->scalar : common_scalar_of(yes, no),
                       per_component ? combined_width(width, test->type->components) : width);
  } else if (type != no->type) {
    return fail(location,
                fmt::format("'?:' cannot choose between '{}' and '{}'", type->name, no->type->name));
  } else if (per_component) {
    return fail(test->location, fmt::format("a vector cannot choose between two of '{}'", type->name),
                "use any() or all()");
  }
  const bool adaptable = type->is_scalar() && are_adaptable(std::array{yes, no});
  const bool widens = yes->type->is_scalar() && no->type->is_scalar() && !type->is_scalar();
  if (!per_component && !test->type->is_scalar()) {  // Brook+ goes by x.
    test = make(Kind::kConvert, test->location, number_type(test->type->scalar), {test});
  }
  test = convert(test, number_type(Scalar::kBool, per_component ? type->components : 1));
  yes = convert(yes, type);
  no = convert(no, type);
  Expr* result = make(Kind::kSelect, location, type, {test, yes, no});
  result->short_circuits = short_circuits;
  result->is_per_component = widens;
  result->adaptable = adaptable;
  if (test->constant && yes->constant && no->constant) {
    result->constant = *test->constant != 0 ? yes->constant : no->constant;
  }
  return result;
}

Expr* Checker::assign(const BinaryOperator* op, Expr* target, Expr* value) {
  const Location location = target->location.through(value->location);
  if (!is_value(target) || !is_writable(target)) {
    return failure(location);
  }
  const Type* type = op == nullptr ? target->type : operation_type(*op, target, value);
  if (type == nullptr) {
    return failure(location);
  }
  if (op != nullptr && !target->type->is_matrix()) {
    type = number_type(type->scalar, target->type->components);
  }
  value = op != nullptr ? convert_operand(value, type) : convert(value, type);
  Expr* result = make(Kind::kAssign, location, target->type, {target, value});
  result->binary = op;
  result->has_effects = true;
  return result;
}

Expr* Checker::increment(const Token& op, Expr* target, bool postfix) {
  Expr* result =
      assign(find_binary_operator(op.text.substr(1)), target, integer(1, Scalar::kInt32, op.location));
  result->gives_old_value = postfix;
  return result;
}

Expr* Checker::comma(Expr* first, Expr* second) {
  const Location location = first->location.through(second->location);
  for (const Expr* operand : {first, second}) {
    if (operand->may_discard) {
      return fail(operand->location, "a call that may discard must be a statement of its own");
    }
    if (operand->type != void_type() && !is_value(operand)) {
      return failure(location);
    }
  }
  warn_if_unused(
      first,
      "a comma gives only its last operand; write float2(a, b) for a vector, and g[y][x] for an element");
  return make(Kind::kComma, location, second->type, {first, second});
}

}  // namespace runnel::language
