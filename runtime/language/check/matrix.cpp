// The conversions, constructors and functions of matrices.

#include <fmt/format.h>

#include <algorithm>

#include "runtime/language/builtins/matrix_functions.hpp"
#include "runtime/language/check/checker.hpp"

namespace runnel::language {
namespace {

Scalar real_scalar_of(std::span<const Expr* const> operands) {
  const auto has_doubles = [](const Expr* operand) { return operand->type->scalar == Scalar::kDouble; };
  return std::ranges::any_of(operands, has_doubles) ? Scalar::kDouble : Scalar::kFloat;
}

const Type* with_scalar(const Type* type, Scalar scalar) {
  return type->is_matrix() ? matrix_type(scalar, type->length, type->element->components)
                           : number_type(scalar, type->components);
}

}  // namespace

const Type* Checker::elementwise_type(std::span<const Expr* const> operands, std::string_view user) {
  const Type* matrix =
      (*std::ranges::find_if(operands, [](const Expr* operand) { return operand->type->is_matrix(); }))->type;
  for (const Expr* operand : operands) {
    const Type* type = operand->type;
    if (!is_value(operand)) {
      return nullptr;
    }
    if (!type->is_scalar() && !fits(type, matrix)) {
      fail(operand->location,
           fmt::format("{} works on each number, so it cannot join '{}' and '{}'", user, matrix->name,
                       type->name),
           user == "'*'" ? "write mul(a, b) for the matrix product" : "");
      return nullptr;
    }
  }
  return with_scalar(matrix, real_scalar_of(operands));
}

Expr* Checker::convert_operand(Expr* value, const Type* type) {
  if (!type->is_matrix() || !value->type->is_scalar()) {
    return convert(value, type);
  }
  return make(Expr::Kind::kConvert, value->location, type, {convert(value, number_type(type->scalar))});
}

// GLSL puts a scalar on the diagonal and HLSL everywhere, so only zero has one meaning.
Expr* Checker::convert_to_matrix(Expr* value, const Type* type) {
  const Type* from = value->type;
  const bool is_zero = value->constant ? *value->constant == 0
                                       : value->kind == Expr::Kind::kLiteral && value->literal.real == 0;
  if (is_zero) {
    return make(Expr::Kind::kConstruct, value->location, type);
  }
  if (!fits(from, type)) {
    return fail(value->location, fmt::format("cannot convert '{}' to '{}'", from->name, type->name),
                fmt::format("give all its numbers, or its rows, with {}(...)", type->name));
  }
  return from == type ? value : make(Expr::Kind::kConvert, value->location, type, {value});
}

Expr* Checker::construct_matrix(const Type* type, std::vector<Expr*> arguments, const Location& location) {
  if (arguments.size() == 1) {
    return cast(type, arguments[0], location);
  }
  const int columns = type->element->components;
  int given = 0;
  for (Expr*& argument : arguments) {
    if (!is_number(argument, "a constructor")) {
      return failure(location);
    }
    const int width = argument->type->components;
    if (given % columns + width > columns) {
      return fail(argument->location, fmt::format("this vector passes the end of a row of '{}'", type->name),
                  "a matrix is given row by row; transpose() turns rows into columns");
    }
    given += width;
    argument = convert(argument, number_type(type->scalar, width));
  }
  if (given != type->components) {
    return fail(location,
                fmt::format("'{}' needs {}, not {}", type->name, counted(type->components, "number"), given));
  }
  return make(Expr::Kind::kConstruct, location, type, std::move(arguments));
}

Expr* Checker::call_elementwise(const Builtin& builtin, Call& call) {
  const Type* type = elementwise_type(call.arguments, fmt::format("'{}'", call.name));
  if (type == nullptr) {
    return failure(call.location);
  }
  for (Expr*& argument : call.arguments) {
    argument = convert_operand(argument, type);
  }
  Expr* result = make(Expr::Kind::kBuiltin, call.location, type, std::move(call.arguments));
  result->builtin = &builtin;
  return result;
}

Expr* Checker::call_matrix_function(const MatrixFunction& function, Call& call) {
  if (!has_arguments(call, function.inputs) ||
      !std::ranges::all_of(call.arguments, [&](const Expr* argument) { return is_value(argument); })) {
    return failure(call.location);
  }
  const Scalar scalar = real_scalar_of(call.arguments);
  std::vector<const Type*> types;
  std::string given;
  for (const Expr* argument : call.arguments) {
    const Type* type = argument->type;
    given += fmt::format("{}'{}'", given.empty() ? "" : " and ", type->name);
    if (type->is_matrix() || (type->is_number() && !type->is_scalar())) {
      types.push_back(with_scalar(type, scalar));
    }
  }
  const Type* gives = types.size() == function.inputs ? function.result_type(types) : nullptr;
  if (gives == nullptr) {
    return fail(call.location, fmt::format("'{}' cannot take {}", call.name, given),
                fmt::format("it needs {}", function.needs));
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    call.arguments[i] = convert(call.arguments[i], types[i]);
  }
  Expr* result = make(Expr::Kind::kMatrixFunction, call.location, gives, std::move(call.arguments));
  result->matrix_function = &function;
  return result;
}

}  // namespace runnel::language
