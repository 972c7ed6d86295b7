// Literals, names, parts of values, and conversions.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "runtime/language/check/checker.hpp"
#include "runtime/language/source/limits.hpp"

namespace runnel::language {
namespace {

using Kind = Expr::Kind;

bool is_part(const Expr* expr) {
  return expr->kind == Kind::kPart || expr->kind == Kind::kSubscript || expr->kind == Kind::kGather;
}

bool has_repeats(std::vector<int> parts) {
  std::ranges::sort(parts);
  return std::ranges::adjacent_find(parts) != parts.end();
}

/// It then folds away, so it needs no double on the device.
bool is_made_of_literals(const Expr* value) {
  return value->kind == Kind::kLiteral ||
         (!value->operands.empty() && !value->has_effects && !value->has_calls &&
          std::ranges::all_of(value->operands, is_made_of_literals));
}

void make_double(Expr* value) {
  value->type = number_type(Scalar::kDouble);
  if (value->adaptable) {
    std::ranges::for_each(std::span(value->operands).subspan(value->kind == Kind::kSelect ? 1 : 0),
                          make_double);
  }
}

/// Whether an index is `i + c` with a constant c that rounds down by Runnel's rule and up by GL's.
bool rounds_both_ways(const Expr* index) {
  if (index->kind != Kind::kBinary || index->binary->op != ir::Op::kAdd) {
    return false;
  }
  return std::ranges::any_of(index->operands, [](const Expr* term) {
    term = term->kind == Kind::kConvert ? term->operands[0] : term;
    const double fraction = term->literal.real - std::floor(term->literal.real);
    return term->kind == Kind::kLiteral && fraction >= 0.5 && fraction < 0.75;
  });
}

}  // namespace

Variable* root_of(const Expr* place) {
  while (is_part(place)) {
    place = place->operands[0];
  }
  return place->kind == Kind::kVariable ? place->variable : nullptr;
}

bool are_adaptable(std::span<Expr* const> operands) {
  const auto is_exact = [](const Expr* operand) {
    return operand->adaptable || (operand->type->is_scalar() && !operand->type->is_real());
  };
  return std::ranges::any_of(operands, &Expr::adaptable) && std::ranges::all_of(operands, is_exact);
}

int combined_width(int a, int b) { return a == 1 || b == 1 ? std::max(a, b) : std::min(a, b); }

bool is_plain_long(const Expr* value) {
  return value->kind == Kind::kLiteral && value->type->scalar == Scalar::kInt64 && !value->literal.is_long &&
         value->literal.integer > INT32_MAX && value->literal.integer <= UINT32_MAX;
}

Scalar common_scalar_of(const Expr* a, const Expr* b) {
  const bool stays_uint = (is_plain_long(a) && b->type->scalar == Scalar::kUint32) ||
                          (is_plain_long(b) && a->type->scalar == Scalar::kUint32);
  return stays_uint ? Scalar::kUint32 : common_scalar(a->type->scalar, b->type->scalar);
}

std::int64_t wrap_constant(std::int64_t value, Scalar scalar) {
  if (scalar == Scalar::kBool) {
    return value != 0;
  }
  const std::uint32_t spare = 64 - 8 * size_of(scalar);
  const std::uint64_t raised = static_cast<std::uint64_t>(value) << spare;
  return !ir::is_unsigned(ir::value_type(scalar)) ? static_cast<std::int64_t>(raised) >> spare
                                                  : static_cast<std::int64_t>(raised >> spare);
}

void Checker::check_depth(int depth, const Location& location) {
  if (depth > kMaxTreeDepth) {
    diagnostics_.fatal(location,
                       fmt::format("operations and sub-kernels are chained more than {} deep", kMaxTreeDepth),
                       "split long expressions into several statements");
  }
}

Expr* Checker::make(Kind kind, const Location& location, const Type* type, std::vector<Expr*> operands) {
  Expr& node = tree_.expressions.emplace_back(Expr{kind, location, type, std::move(operands)});
  for (const Expr* operand : node.operands) {
    node.type = operand->failed() ? error_type() : node.type;
    node.has_effects = node.has_effects || operand->has_effects;
    node.has_calls = node.has_calls || operand->has_calls;
    node.is_noticeable = node.is_noticeable || operand->is_noticeable;
    node.may_discard = node.may_discard || operand->may_discard;
    node.depth = std::max(node.depth, operand->depth + 1);
  }
  node.is_in_table = is_part(&node) && node.operands[0]->is_in_table;
  check_depth(node.depth, location);
  return &node;
}

Expr* Checker::failure(const Location& location) { return make(Kind::kError, location, error_type()); }

Expr* Checker::fail(const Location& location, std::string message, std::string help) {
  diagnostics_.error(location, std::move(message)).help(std::move(help));
  return failure(location);
}

void Checker::object(const Location& location, std::string message, std::string help, bool brook_allows) {
  diagnostics_.add({.is_error = rules_ == Rules::kRunnel || (rules_ == Rules::kBrook && !brook_allows),
                    .location = location,
                    .message = std::move(message),
                    .advice = std::move(help)});
}

bool Checker::is_value(const Expr* value) {
  if (value->type->is(Type::Kind::kVoid)) {
    fail(value->location, "this call gives no value");
  } else if (value->type->is(Type::Kind::kGrid) ||
             (value->type->is(Type::Kind::kArray) &&
              !(value->kind == Kind::kVariable && value->variable->kind))) {
    fail(value->location, fmt::format("the array '{}' cannot be used as one value", value->type->name),
         "pick an element with an index");
  } else {
    return !value->failed();
  }
  return false;
}

bool Checker::is_number(const Expr* value, std::string_view user) {
  if (!is_value(value)) {
    return false;
  }
  if (!value->type->is_number()) {
    fail(value->location, fmt::format("{} needs a number, not '{}'", user, value->type->name));
  }
  return value->type->is_number();
}

bool Checker::is_writable(const Expr* target) {
  Variable* variable = root_of(target);
  if (target->failed()) {
    return false;
  }
  if (variable == nullptr) {
    fail(target->location, "cannot assign to a constant or a computed value",
         "only variables, outputs and their parts can be assigned");
    return false;
  }
  const auto refuse = [&](std::string_view what, std::string_view role, std::string help) {
    diagnostics_.error(target->location, fmt::format("cannot assign to {} '{}'", what, variable->name))
        .see(variable->location, fmt::format("declared as {} here", role))
        .help(std::move(help));
    return false;
  };
  if (variable->is(ParameterKind::kInput) || variable->is(ParameterKind::kIterator)) {
    return refuse("input stream", "an input",
                  fmt::format("assign to an output, or copy '{}' into a local variable", variable->name));
  }
  if (variable->is(ParameterKind::kGather)) {
    return refuse("gather array", "a gather array", "declare it 'out' to write at any position");
  }
  if (variable->is_const || variable->is(ParameterKind::kConstantArray)) {
    return refuse("constant", "constant", "");
  }
  for (const Expr* part = target; is_part(part); part = part->operands[0]) {
    if (part->operands[0]->type->is_number() && has_repeats(part->parts)) {
      fail(part->location, "cannot assign to a swizzle that repeats a component");
      return false;
    }
  }
  variable->assigned = true;
  kernel_->has_effects = kernel_->has_effects || variable->is_shared || variable->is_copied_out() ||
                         variable->is(ParameterKind::kScatter);
  return true;
}

Expr* Checker::convert(Expr* value, const Type* type) {
  if (!is_value(value) || type->is(Type::Kind::kError)) {
    return failure(value->location);
  }
  if (type->is_matrix()) {
    return convert_to_matrix(value, type);
  }
  const bool needs_all_digits =
      type->is_number() && (type->scalar == Scalar::kDouble ||
                            (rules_ == Rules::kRunnel && !type->is_real() && type->scalar != Scalar::kBool &&
                             value->adaptable && is_made_of_literals(value)));
  if (value->adaptable && needs_all_digits) {
    make_double(value);
  }
  const Type* from = value->type;
  if (from == type) {
    return value;
  }
  const bool numbers = from->is_number() && type->is_number();
  const bool widens = numbers && from->components > 1 && from->components < type->components;
  const auto completion = [&] {
    return fmt::format("supply the missing components with {}(...)", type->name);
  };
  if (!numbers || (widens && rules_ != Rules::kBrook)) {
    return fail(value->location, fmt::format("cannot convert '{}' to '{}'", from->name, type->name),
                numbers ? completion() : "");
  }
  if (widens) {
    diagnostics_
        .warning(value->location,
                 fmt::format("'{}' becomes '{}' by repeating its last component", from->name, type->name))
        .help(completion());
  }
  if (type->is_scalar() && !from->is_scalar() && (from->scalar == Scalar::kBool || value->is_per_component)) {
    object(value->location, "this tests each component of a vector, and only the result for x would be kept",
           "join the results with all() or any()");
  }
  Expr* result = make(Kind::kConvert, value->location, type, {value});
  if (value->constant && type->is_scalar() && !type->is_real()) {
    result->constant = wrap_constant(*value->constant, type->scalar);
  }
  return result;
}

Expr* Checker::cast(const Type* type, Expr* value, const Location& location) {
  if (type == void_type()) {
    return make(Kind::kConvert, location, value->type == type || is_value(value) ? type : error_type(),
                {value});
  }
  Expr* converted = convert(value, type);
  Expr* result = make(Kind::kConvert, location, type, {converted});  // No longer assignable or adaptable.
  result->constant = converted->constant;
  return result;
}

Expr* Checker::construct(const Type* type, std::vector<Expr*> arguments, const Location& location) {
  if (type->is(Type::Kind::kError)) {
    return failure(location);
  }
  if (type->is_matrix()) {
    return construct_matrix(type, std::move(arguments), location);
  }
  if (!type->is_number()) {
    return fail(location, fmt::format("'{}' has no constructor", type->name),
                "declare a variable, and initialise it with braces");
  }
  int given = 0;
  for (const Expr* argument : arguments) {
    if (!is_number(argument, "a constructor")) {
      return failure(location);
    }
    given += argument->type->components;
  }
  if (arguments.size() == 1) {
    return cast(type, arguments[0], location);
  }
  const bool one_each = std::ssize(arguments) == type->components;
  if (given != type->components && !one_each) {
    return fail(location, fmt::format("'{}' needs {}, not {}", type->name,
                                      counted(type->components, "component"), given));
  }
  for (Expr*& argument : arguments) {
    if (one_each && !argument->type->is_scalar()) {
      diagnostics_.warning(argument->location, "only the first component of this vector is used")
          .help("add '.x' to say so");
    }
    argument = convert(argument, number_type(type->scalar, one_each ? 1 : argument->type->components));
  }
  return make(Kind::kConstruct, location, type, std::move(arguments));
}

Expr* Checker::integer(std::int64_t value, Scalar scalar, const Location& location) {
  Expr* result = make(Kind::kLiteral, location, number_type(scalar));
  result->constant = value;
  return result;
}

// As in C, the first type that holds it. In module format 1 that was never a long.
Expr* Checker::integer_literal(const Literal& number, const Location& location) {
  const bool says_unsigned = number.kind == Literal::Kind::kUnsigned;
  const bool is_old = rules_ == Rules::kFormat1;
  const bool may_be_short = !number.is_long || is_old;
  Scalar scalar = says_unsigned || number.integer > INT64_MAX ? Scalar::kUint64 : Scalar::kInt64;
  if (may_be_short && !says_unsigned && number.integer <= INT32_MAX) {
    scalar = Scalar::kInt32;
  } else if (may_be_short && number.integer <= UINT32_MAX && (says_unsigned || !number.decimal || is_old)) {
    scalar = Scalar::kUint32;
  }
  Expr* result = integer(static_cast<std::int64_t>(number.integer), scalar, location);
  result->literal = number;
  return result;
}

Expr* Checker::maths_constant(const Token& name) {
  constexpr std::pair<std::string_view, double> kConstants[] = {
      {"M_PI", std::numbers::pi},
      {"INFINITY", std::numeric_limits<double>::infinity()},
      {"NAN", std::numeric_limits<double>::quiet_NaN()}};
  const auto* found = std::ranges::find(kConstants, name.text, &std::pair<std::string_view, double>::first);
  if (found == std::end(kConstants) || host_.others.contains(name.text)) {
    return nullptr;
  }
  Expr* result = make(Kind::kLiteral, name.location, number_type(Scalar::kFloat));
  result->literal = {
      .kind = Literal::Kind::kReal, .real = found->second, .single = static_cast<float>(found->second)};
  result->adaptable = true;
  return result;
}

Expr* Checker::literal(const Token& token) {
  const std::optional<Literal> number = read_literal(token);
  if (!number) {
    const bool octal =
        token.text.starts_with('0') && token.text.find_first_not_of("0123456789") == std::string_view::npos;
    return fail(token.location, fmt::format("'{}' is not a valid number", token.text),
                octal ? "a leading 0 makes it octal" : "");
  }
  if (token.kind == TokenKind::kCharacter) {
    return integer(static_cast<std::int64_t>(number->integer), Scalar::kInt32, token.location);
  }
  if (number->kind <= Literal::Kind::kUnsigned) {
    return integer_literal(*number, token.location);
  }
  if (is_port() && number->real > 0 && number->real < 5e-7) {
    diagnostics_.warning(
        token.location,
        fmt::format("BrookGPU keeps six decimals and reads '{}' as 0; Runnel keeps its value", token.text));
  }
  Expr* result = make(Kind::kLiteral, token.location,
                      number_type(number->kind == Literal::Kind::kDouble ? Scalar::kDouble : Scalar::kFloat));
  result->literal = *number;
  result->adaptable = number->kind == Literal::Kind::kReal;
  return result;
}

Expr* Checker::size_of_type(const Type* type, const Location& location) {
  if (type->components == 0) {
    return type->is(Type::Kind::kError) ? failure(location)
                                        : fail(location, fmt::format("'{}' has no size", type->name));
  }
  return integer(type->size, Scalar::kInt32, location);
}

Expr* Checker::name(const Token& token) {
  if (Variable* variable = find_variable(token.text)) {
    Expr* result = make(Kind::kVariable, token.location, variable->type);
    result->variable = variable;
    result->constant = variable->constant;
    return result;
  }
  if (Expr* constant = named_constant(token)) {
    return constant;
  }
  if (Expr* variable = subgroup_variable(token)) {
    return variable;
  }
  if (Expr* constant = maths_constant(token)) {
    return constant;
  }
  if (token.is("true") || token.is("false")) {
    return integer(token.is("true") ? 1 : 0, Scalar::kBool, token.location);
  }
  if (const std::optional<int> flag = find_sampling_flag(token.text);
      flag && !host_.others.contains(token.text)) {
    return integer(*flag, Scalar::kInt32, token.location);
  }
  if (kernel_ != nullptr && !undeclared_.insert(token.text).second) {
    return failure(token.location);
  }
  if (host_.others.contains(token.text)) {
    return fail(token.location,
                fmt::format("'{}' belongs to the host code, which kernels cannot see", token.text),
                "pass it as a parameter, or make it a constant that stands above the kernel");
  }
  std::vector<std::string_view> known;
  if (gives_advice()) {
    for (const auto& entry : variables_) {
      known.push_back(entry.first);
    }
    for (const auto& entry : constants_) {
      known.push_back(entry.first);
    }
  }
  return fail(token.location, fmt::format("'{}' is not declared", token.text),
              advice_for(token.text, known, "declare it, or pass it as a parameter"));
}

Expr* Checker::swizzle(Expr* base, const Token& mask) {
  const Type* type = base->type;
  const std::string_view letters =
      mask.text.find_first_not_of("rgba") == std::string_view::npos ? "rgba" : "xyzw";
  std::vector<int> parts;
  for (const char letter : mask.text) {
    const std::size_t part = letters.find(letter);
    if (part >= static_cast<std::size_t>(type->components)) {
      const std::string missing =
          part == std::string_view::npos ? std::string(mask.text) : std::string(1, letter);
      return fail(
          mask.location, fmt::format("'{}' has no component '{}'", type->name, missing),
          fmt::format("a swizzle of it is made of the letters '{}'", letters.substr(0, type->components)));
    }
    parts.push_back(static_cast<int>(part));
  }
  if (parts.size() > letters.size()) {
    return fail(mask.location, "a swizzle has at most 4 components");
  }
  Expr* result = make(Kind::kPart, base->location.through(mask.location),
                      number_type(type->scalar, static_cast<int>(parts.size())), {base});
  result->parts = std::move(parts);
  return result;
}

Expr* Checker::member(Expr* base, const Token& field) {
  if (!is_value(base)) {
    return failure(base->location);
  }
  if (base->type->is_number()) {
    return swizzle(base, field);
  }
  if (const Field* found = base->type->find_field(field.text)) {
    Expr* result = make(Kind::kPart, base->location.through(field.location), found->type, {base});
    result->parts = {found->first_component};
    return result;
  }
  std::vector<std::string_view> known;
  if (gives_advice()) {
    for (const Field& candidate : base->type->fields) {
      known.push_back(candidate.name);
    }
  }
  return fail(field.location, fmt::format("'{}' has no member '{}'", base->type->name, field.text),
              base->type->is_matrix() ? "write m[row][column]" : suggest(field.text, known));
}

Expr* Checker::index(Expr* value, int width) {
  if (!is_number(value, "an index")) {
    return failure(value->location);
  }
  if (is_port() && rounds_both_ways(value)) {
    diagnostics_
        .warning(value->location, "a half in an index rounds down here, but up on BrookGPU's GL runtime")
        .help("an index means floor(i + 0.25); use floor() to say which element is meant");
  }
  return convert(value, number_type(common_scalar(value->type->scalar, Scalar::kInt32), width));
}

Expr* Checker::subscript(Expr* base, Expr* position, const Location& location) {
  const Type* type = base->type;
  const bool is_array = type->is(Type::Kind::kArray);
  if (base->failed() || position->failed()) {
    return failure(location);
  }
  const bool has_elements = is_array || type->is_matrix();
  if (!has_elements && (!type->is_number() || type->is_scalar())) {
    const bool is_stream = base->kind == Kind::kVariable && base->variable->is_stream();
    return fail(
        base->location, fmt::format("cannot index a value of type '{}'", type->name),
        is_stream ? "a stream parameter is one element; declare it with [] in place of <> to reach the others"
                  : "");
  }
  if (position->type->is_number() && !position->type->is_scalar()) {
    return fail(position->location,
                fmt::format("this index must be a scalar, not '{}'", position->type->name));
  }
  position = index(position, 1);
  const int length = has_elements ? type->length : type->components;
  if (position->constant && (*position->constant < 0 || *position->constant >= length)) {
    return fail(position->location, fmt::format("index {} is outside '{}'", *position->constant, type->name));
  }
  if (Variable* variable = root_of(base); variable != nullptr && is_array && !position->constant) {
    note_run_time_index(*variable);
  }
  return make(Kind::kSubscript, location, has_elements ? type->element : number_type(type->scalar),
              {base, position});
}

Expr* Checker::gather(Expr* grid, std::vector<Expr*> indices, const Location& location) {
  const int rank = grid->type->rank;
  if (std::ranges::any_of(indices, &Expr::failed)) {
    return failure(location);
  }
  const int given = indices.size() == 1 ? indices[0]->type->components : static_cast<int>(indices.size());
  if (given < rank && indices[0]->type->is_number()) {
    return fail(location,
                fmt::format("'{}' has {} axes, but this gives {}", grid->variable->name, rank,
                            counted(given, "coordinate")),
                "give one vector with x first, or one subscript per axis with x last");
  }
  for (Expr*& position : indices) {
    position = index(position, indices.size() == 1 ? rank : 1);
  }
  indices.insert(indices.begin(), grid);
  return make(Kind::kGather, location, grid->type->element, std::move(indices));
}

}  // namespace runnel::language
