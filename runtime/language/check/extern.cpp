// Externs, and the values that a specialisation gives them. An extern with no value has the error
// type, so that code which uses it is checked as far as it can be.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/language/check/checker.hpp"
#include "runtime/language/compiled.hpp"
#include "runtime/language/source/limits.hpp"

namespace runnel::language {
namespace {

/// What a kernel takes and gives, whichever way it gives it.
struct Ports {
  std::vector<Variable*> inputs;   ///< A reduction's accumulator comes before its input stream.
  std::vector<Variable*> outputs;  ///< Null stands for the result, which comes last.
};

Ports ports_of(const Function& function) {
  Ports ports;
  for (Variable* parameter : function.parameters) {
    if (parameter->is_copied_out()) {
      ports.outputs.push_back(parameter);
    }
    if (!parameter->is_copied_out() || parameter->is(ParameterKind::kReduce)) {
      ports.inputs.push_back(parameter);
    }
  }
  const auto later = std::ranges::find_if(ports.inputs, &Variable::is_stream);
  const auto earlier = std::ranges::find_if(ports.inputs, &Variable::is_copied_out);
  if (earlier != ports.inputs.end() && later < earlier) {
    std::iter_swap(earlier, later);
  }
  if (function.result != void_type()) {
    ports.outputs.push_back(nullptr);
  }
  return ports;
}

const Type* port_type(const Function& function, const Variable* port) {
  return port != nullptr ? port->type : function.result;
}

std::string describe_ports(const Function& function) {
  const auto list = [&](const std::vector<Variable*>& ports) {
    std::string text;
    for (const Variable* port : ports) {
      const Type* type = port_type(function, port);
      const bool is_grid = type->is(Type::Kind::kGrid);
      text += fmt::format("{}{}{}{}", text.empty() ? "" : ", ",
                          port != nullptr && port->is(ParameterKind::kScatter) ? "out " : "",
                          to_string(element_type_of(is_grid ? *type->element : *type)),
                          is_grid ? type->name.substr(type->element->name.size()) : "");
    }
    return text;
  };
  const Ports ports = ports_of(function);
  return fmt::format("takes ({}) and gives ({})", list(ports.inputs), list(ports.outputs));
}

/// Whether values of the two types are the same numbers in a kernel.
bool hold_the_same(const Type* a, const Type* b) {
  if (a->is(Type::Kind::kGrid) || b->is(Type::Kind::kGrid)) {
    return a->kind == b->kind && a->rank == b->rank && hold_the_same(a->element, b->element);
  }
  return std::ranges::equal(element_type_of(*a).components, element_type_of(*b).components,
                            [](const Component& x, const Component& y) {
                              return x.scalar == y.scalar || (ir::value_type(x.scalar) == ir::Type::kFloat &&
                                                              ir::value_type(y.scalar) == ir::Type::kFloat);
                            });
}

bool ports_fit(const Function& declared, const Function& given) {
  const auto fits = [&](const Variable* wanted, const Variable* found) {
    const auto scatters = [](const Variable* port) {
      return port != nullptr && port->is(ParameterKind::kScatter);
    };
    return hold_the_same(port_type(declared, wanted), port_type(given, found)) &&
           (scatters(wanted) || !scatters(found));
  };
  const Ports wanted = ports_of(declared);
  const Ports found = ports_of(given);
  return std::ranges::equal(wanted.inputs, found.inputs, fits) &&
         std::ranges::equal(wanted.outputs, found.outputs, fits);
}

/// Empty if the kernel can be an operator.
std::string_view objection_to_operator(const Function& function) {
  if ((function.body->exits & kDiscard) != 0) {
    return "it may discard";
  }
  for (const Variable* parameter : function.parameters) {
    if (parameter->is(ParameterKind::kVout)) {
      return "it has a 'vout'";
    }
    if (parameter->combiner) {
      return "it has an accumulator";
    }
    if (parameter->needs_stream) {
      return "it asks for the position or the extents of a stream";
    }
  }
  return {};
}

bool is_valid_layout(const ElementType& layout) {
  return !layout.components.empty() && std::ssize(layout.components) <= kMaxElementComponents &&
         layout.size <= kMaxElementComponents * sizeof(double) &&
         std::ranges::all_of(layout.components, [&](const Component& component) {
           const std::uint32_t size = size_of(component.scalar);
           return !ir::is_long(ir::value_type(component.scalar)) && component.offset % size == 0 &&
                  std::uint64_t{component.offset} + size <= layout.size;
         });
}

}  // namespace

const Extern* Checker::declare_extern(const Token& name) {
  const Extern*& declared = externs_[name.text];
  if (declared != nullptr) {
    diagnostics_.error(name.location, fmt::format("the extern '{}' is declared twice", name.text))
        .see(declared->location, "first declared here");
  } else {
    declared = &tree_.externs.emplace_back(Extern{name.text, name.location});
  }
  return declared;
}

template <typename Wanted>
const Wanted* Checker::value_for(const Extern& declared, std::string_view what) {
  constexpr std::string_view kKinds[] = {"a type", "a constant", "a kernel"};  // As in ExternValue.
  const auto found = values_.by_name.find(declared.name);
  if (found == values_.by_name.end()) {
    return nullptr;
  }
  if (!std::holds_alternative<Wanted>(found->second)) {
    fail(declared.location, fmt::format("the extern '{}' is {}, but was given {}", declared.name, what,
                                        kKinds[found->second.index()]));
  }
  return std::get_if<Wanted>(&found->second);
}

std::string_view Checker::extern_stem(std::string_view name) const {
  const auto is_size = [](char digit) { return digit >= '2' && digit <= '4'; };
  if (externs_.empty() || !is_size(name.back())) {
    return {};
  }
  const bool names_matrix = name.size() > 3 && name.rbegin()[1] == 'x' && is_size(name.rbegin()[2]);
  const std::string_view stem = name.substr(0, name.size() - (names_matrix ? 3 : 1));
  return externs_.contains(stem) && types_.contains(stem) ? stem : std::string_view();
}

const Type* Checker::type_made_of_extern(const Token& name, std::string_view stem) {
  const Type* number = resolve_type({.text = stem, .location = name.location});
  const std::string_view sizes = name.text.substr(stem.size());
  if (number->is(Type::Kind::kError)) {
    return number;
  }
  if (number->is_scalar() && sizes.size() == 1) {
    return number_type(number->scalar, sizes[0] - '0');
  }
  if (const Type* matrix =
          number->is_scalar() ? find_matrix_type(number->name + std::string(sizes)) : nullptr) {
    matrix_types_.insert(matrix->name);
    return matrix;
  }
  return fail(name.location, fmt::format("'{}' needs '{}' to be {}, but it is {}", name.text, stem,
                                         sizes.size() == 1 ? "a scalar" : "float or double",
                                         number->is_number() ? "'" + number->name + "'" : "no number"))
      ->type;
}

const Type* Checker::layout_type(const Extern& declared, const ElementType& layout) {
  if (!is_valid_layout(layout)) {
    return fail(
               declared.location, fmt::format("the extern '{}' was given an invalid layout", declared.name),
               fmt::format("an element holds 1 to {} aligned numbers within its size", kMaxElementComponents))
        ->type;
  }
  for (const Scalar scalar : {layout.components[0].scalar, Scalar::kInt64, Scalar::kUint64}) {
    const auto width = static_cast<int>(layout.size / size_of(scalar));
    if (width <= 4 && layout == ElementType::vector(scalar, width)) {
      return number_type(scalar, width);
    }
  }
  Type type{.kind = Type::Kind::kStruct, .name = std::string(declared.name), .size = layout.size, .depth = 1};
  for (const Component& component : layout.components) {
    type.fields.push_back({"", number_type(component.scalar), type.components++, component.offset});
    type.alignment = std::max(type.alignment, size_of(component.scalar));
  }
  for (const Type* known : layout_types_) {
    if (element_type_of(*known) == element_type_of(type)) {
      return known;
    }
  }
  return layout_types_.emplace_back(keep(std::move(type)));
}

Expr* Checker::constant_value(const Extern& declared, const Type* type, const ConstantValue& value) {
  if (type->is_real()) {
    Expr* result = make(Expr::Kind::kLiteral, declared.location, type);
    result->literal = {
        .kind = Literal::Kind::kFloat, .real = value.number, .single = static_cast<float>(value.number)};
    return result;
  }
  if (value.long_bits && ir::is_long(type->value_type())) {
    const auto bits = static_cast<std::int64_t>(*value.long_bits);
    if ((value.number < 0) == (type->scalar == Scalar::kInt64 && bits < 0)) {
      return integer(bits, type->scalar, declared.location);
    }
  }
  const auto whole = static_cast<std::int64_t>(value.is_real ? 0 : std::clamp(value.number, -0x1p53, 0x1p53));
  if (value.is_real || std::abs(value.number) >= 0x1p53 || wrap_constant(whole, type->scalar) != whole) {
    return fail(declared.location,
                fmt::format("the extern '{}' is '{}', but was given the {} {}", declared.name, type->name,
                            value.is_real ? "floating-point number" : "out-of-range value", value.number));
  }
  return integer(whole, type->scalar, declared.location);
}

void Checker::define_extern(const ExternDeclaration& declaration, std::size_t item) {
  const bool failed = (declaration.type != nullptr && declaration.type->is(Type::Kind::kError)) ||
                      (declaration.value != nullptr && declaration.value->failed());
  if (is_program_ && !declaration.is_type && failed && awaited_ == nullptr) {
    return;  // It is the host's.
  }
  const int errors = diagnostics_.error_count();
  const Extern* declared = declare_extern(declaration.name);
  if (diagnostics_.error_count() > errors) {
    return;
  }
  const auto awaited = [&](const Type* type) {
    return !type->is(Type::Kind::kError) ? nullptr : awaited_ != nullptr ? awaited_ : declared;
  };
  if (declaration.is_type) {
    const auto* layout = value_for<ElementType>(*declared, "a type");
    const Type* type = layout != nullptr             ? layout_type(*declared, *layout)
                       : declaration.type != nullptr ? declaration.type
                                                     : error_type();
    define_type(declared->name, {type, declared->location, item, {}, awaited(type)});
    return;
  }
  const auto* given = value_for<ConstantValue>(*declared, "a constant");
  Expr* value = failure(declared->location);
  if (given != nullptr && declaration.type->is_scalar()) {
    value = constant_value(*declared, declaration.type, *given);
  } else if (declaration.value != nullptr) {
    value = convert(declaration.value, declaration.type);
  }
  if (diagnostics_.error_count() == errors || !is_program_) {
    constants_[declared->name] = {value, item, awaited(value->type), declared->location};
  }
}

void Checker::retract_constants(std::size_t count) {
  for (; tree_.externs.size() > count; tree_.externs.pop_back()) {
    externs_.erase(tree_.externs.back().name);
    constants_.erase(tree_.externs.back().name);
  }
}

const Statement* Checker::extern_body(const Token& name, bool has_default) {
  const Extern* declared = declare_extern(name);
  kernel_->is_extern = true;
  const auto* given = value_for<Definition>(*declared, "a kernel");
  if (given == nullptr && has_default) {
    return nullptr;
  }
  if (given == nullptr) {
    await(declared);
  } else if (is_sound() && check_operator(*given->function)) {
    return forward_to(*given->function);
  }
  return block(name.location, {});
}

bool Checker::fits_as_operator(const Function& given) const {
  return objection_to_operator(given).empty() && ports_fit(*kernel_, given);
}

bool Checker::check_operator(const Function& given) {
  if (fits_as_operator(given)) {
    return true;
  }
  const std::string_view objection = objection_to_operator(given);
  diagnostics_
      .error(kernel_->location,
             objection.empty()
                 ? fmt::format("the extern '{}' {}, but '{}' {}", kernel_->name, describe_ports(*kernel_),
                               given.name, describe_ports(given))
                 : fmt::format("the extern '{}' cannot be '{}': {}", kernel_->name, given.name, objection))
      .see(given.location, fmt::format("'{}' is defined here", given.name));
  return false;
}

// Calls the operator with temporaries for its outputs, and then hands those on.
const Statement* Checker::forward_to(const Function& given) {
  const Location location = kernel_->location;
  const Ports own = ports_of(*kernel_);
  const Ports theirs = ports_of(given);
  std::vector<Statement*> body;
  const auto use = [&](Variable* variable) {
    Expr* result = make(Expr::Kind::kVariable, location, variable->type);
    result->variable = variable;
    return result;
  };
  const auto as = [&](const Type* type, Variable* variable) {
    return make(Expr::Kind::kReinterpret, location, type, {use(variable)});
  };
  const auto temporary = [&](const Type* type, Expr* value) {
    Variable* variable = &tree_.variables.emplace_back(
        Variable{.name = kernel_->name, .location = location, .type = type, .assigned = true});
    body.push_back(finish(
        {.kind = Statement::Kind::kDeclaration, .location = location, .value = value, .variable = variable}));
    return variable;
  };

  std::vector<Expr*> arguments;
  std::vector<Variable*> results(theirs.outputs.size());
  for (Variable* parameter : given.parameters) {
    const auto input = std::ranges::find(theirs.inputs, parameter) - theirs.inputs.begin();
    const auto output = std::ranges::find(theirs.outputs, parameter) - theirs.outputs.begin();
    Variable* source = input < std::ssize(own.inputs) ? own.inputs[input] : own.outputs[output];
    if (parameter->is_copied_out()) {
      results[output] = temporary(parameter->type, source != nullptr ? as(parameter->type, source) : nullptr);
      arguments.push_back(use(results[output]));
    } else if (parameter->type->is(Type::Kind::kGrid)) {
      source->needs_atomics = parameter->needs_atomics;
      arguments.push_back(use(source));
    } else {
      arguments.push_back(as(parameter->type, source));
    }
  }
  Expr* call = make(Expr::Kind::kCall, location, given.result, std::move(arguments));
  call->callee = &given;
  call->has_calls = true;
  call->depth = std::max(call->depth, given.body->depth + 1);
  if (given.result == void_type()) {
    body.push_back(expression_statement(call));
  } else {
    results.back() = temporary(given.result, call);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    Expr* value = as(port_type(*kernel_, own.outputs[i]), results[i]);
    body.push_back(own.outputs[i] == nullptr
                       ? exit(kReturn, location, value)
                       : expression_statement(assign(nullptr, use(own.outputs[i]), value)));
  }

  kernel_->unchecked = kernel_->unchecked || given.unchecked;
  kernel_->is_noticeable = given.is_noticeable;
  kernel_->has_effects = kernel_->has_effects || (given.has_effects && given.result != void_type());
  if (given.uses_group.file != nullptr) {
    note_group_use(location);
  }
  if (given.uses_position) {
    note_position_use(location);
  }
  return block(location, std::move(body));
}

}  // namespace runnel::language
