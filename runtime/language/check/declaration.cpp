// Scopes, types, initialisers and the heads of kernels.

#include <fmt/format.h>

#include <algorithm>

#include "runtime/language/check/checker.hpp"
#include "runtime/language/check/foreign_names.hpp"
#include "runtime/language/source/limits.hpp"

namespace runnel::language {

void Checker::open_scope() { scopes_.emplace_back(); }

void Checker::close_scope() {
  for (const std::string_view name : scopes_.back()) {
    const auto entry = variables_.find(name);
    entry->second.pop_back();
    if (entry->second.empty()) {
      variables_.erase(entry);
    }
  }
  scopes_.pop_back();
}

void Checker::refuse_void(Variable& variable) {
  if (variable.type->is(Type::Kind::kVoid)) {
    diagnostics_.error(variable.location, fmt::format("'{}' cannot have the type 'void'", variable.name));
    variable.type = error_type();
  }
}

Variable* Checker::declare(Variable variable) {
  refuse_void(variable);
  auto& visible = variables_[variable.name];
  if (!visible.empty() && visible.back().second == scopes_.size()) {
    diagnostics_.error(variable.location, fmt::format("'{}' is declared twice", variable.name))
        .see(visible.back().first->location, "first declared here");
  }
  scopes_.back().push_back(variable.name);
  return visible.emplace_back(&tree_.variables.emplace_back(variable), scopes_.size()).first;
}

Variable* Checker::find_variable(std::string_view name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : found->second.back().first;
}

bool Checker::names_type(std::string_view name) const {
  if (find_variable(name) != nullptr) {
    return false;
  }
  const bool is_taken = kernels_.contains(name) || constants_.contains(name);
  const bool is_free_word =
      find_builtin_type(name) != nullptr || find_matrix_type(name) != nullptr || !extern_stem(name).empty();
  return types_.contains(name) || (is_free_word && (is_reserved_word(name) || !is_taken));
}

std::string Checker::advice_for(std::string_view name, std::span<const std::string_view> known,
                                std::string_view otherwise) const {
  std::string advice = advice_for_unknown(name, known);
  if (!missing_header_.empty()) {
    advice += fmt::format("{}the header '{}' was not found, so if it declares '{}', add its include folder",
                          advice.empty() ? "" : "; ", missing_header_, name);
  }
  return advice.empty() ? std::string(otherwise) : advice;
}

const Type* Checker::resolve_type(const Token& name) {
  if (const auto found = types_.find(name.text); found != types_.end()) {
    const NamedType& named = found->second;
    if (named.type != nullptr) {
      used_items_.push_back(named.item);
      await(named.awaits);
      return named.type;
    }
    diagnostics_.error(name.location, fmt::format("kernels cannot use the type '{}'", name.text))
        .see(named.location, named.objection);
    return error_type();
  }
  if (const Type* builtin = find_builtin_type(name.text)) {
    return builtin;
  }
  if (const Type* matrix = find_matrix_type(name.text)) {
    matrix_types_.insert(matrix->name);
    return matrix;
  }
  if (const std::string_view stem = extern_stem(name.text); !stem.empty()) {
    return type_made_of_extern(name, stem);
  }
  std::vector<std::string_view> known;
  if (gives_advice()) {
    known = {"float", "float2", "float3", "float4", "double", "int", "uint", "bool"};
    for (const auto& entry : types_) {
      known.push_back(entry.first);
    }
  }
  diagnostics_.error(name.location, fmt::format("unknown type '{}'", name.text))
      .help(advice_for(name.text, known, ""));
  return error_type();
}

void Checker::define_type(std::string_view name, NamedType named) {
  const auto earlier = types_.find(name);
  if (!is_program_ && earlier != types_.end() && earlier->second.type != named.type) {
    diagnostics_.error(named.location, fmt::format("the type '{}' is declared twice", name))
        .see(earlier->second.location, "first declared here");
  }
  types_[name] = std::move(named);
}

std::vector<std::size_t> Checker::take_used_items() { return std::exchange(used_items_, {}); }

void Checker::count_declared(std::size_t components, const Location& location) {
  declared_components_ += components;
  if (declared_components_ > kMaxDeclaredComponents) {
    diagnostics_.fatal(
        location,
        fmt::format("the types and parameters hold more than {} numbers in all", kMaxDeclaredComponents),
        "split the kernels into several modules");
  }
}

int Checker::positive_constant(Expr* value, std::string_view what, int most) {
  if (value->failed()) {
    return 1;
  }
  if (!value->constant) {
    fail(value->location, fmt::format("{} must be an integer constant", what),
         "use a number, a macro or a 'const int'");
    return 1;
  }
  if (*value->constant < 1 || *value->constant > most) {
    fail(value->location, fmt::format("{} must be from 1 to {}, not {}", what, most, *value->constant));
    return 1;
  }
  return static_cast<int>(*value->constant);
}

const Type* Checker::array_type(const Type* element, std::int64_t length, const Location& location) {
  if (element->is(Type::Kind::kError)) {
    return element;
  }
  if (element->is(Type::Kind::kVoid) || length == 0) {
    return fail(location, "an array cannot be empty")->type;
  }
  if (element->components * length > kMaxArrayComponents) {
    return fail(location, fmt::format("an array may hold at most {} numbers", kMaxArrayComponents),
                "keep large tables in a stream, and pass it as a gather array")
        ->type;
  }
  if (element->depth >= kMaxTypeDepth) {
    return fail(location, fmt::format("types are nested more than {} deep", kMaxTypeDepth))->type;
  }
  return keep(array_of(element, static_cast<int>(length)));
}

// As in C, the braces around a member may be left out.
Expr* Checker::take_member(const Type* type, std::span<const Initializer>& items) {
  const Initializer& item = items.front();
  const Expr* value = item.value;
  const bool whole = value == nullptr || value->failed() || value->type == type || type->is_scalar() ||
                     (type->is_number() && !value->type->is_scalar()) ||
                     (type->is_matrix() && value->type->is_matrix());
  if (!whole) {
    return take_members(type, items, item.location);
  }
  items = items.subspan(1);
  return initial_value(type, item);
}

Expr* Checker::take_members(const Type* type, std::span<const Initializer>& items, const Location& location) {
  const std::size_t count = type->is_number() ? type->components : type->length + type->fields.size();
  std::vector<Expr*> members;
  while (members.size() < count && !items.empty()) {
    const Type* member = type->is_number() ? number_type(type->scalar) : type->element;
    if (type->is(Type::Kind::kStruct)) {
      member = type->fields[members.size()].type;
    }
    members.push_back(take_member(member, items));
  }
  return make(Expr::Kind::kConstruct, location, type, std::move(members));
}

Expr* Checker::initial_value(const Type* type, const Initializer& initializer) {
  if (type->is(Type::Kind::kError) || type->is(Type::Kind::kVoid)) {
    return failure(initializer.location);
  }
  if (initializer.value != nullptr) {
    return convert(initializer.value, type);
  }
  std::vector<Expr*> values;
  for (const Initializer& item : initializer.items) {
    if (item.value != nullptr) {
      values.push_back(item.value);
    }
  }
  const bool joins_vectors =
      std::ranges::any_of(values, [](const Expr* value) { return value->type->components > 1; });
  if (type->is_number() && joins_vectors && values.size() == initializer.items.size()) {
    return construct(type, std::move(values), initializer.location);
  }
  std::span<const Initializer> items = initializer.items;
  Expr* value = take_members(type, items, initializer.location);
  return items.empty() ? value
                       : fail(items.front().location, fmt::format("too many values for '{}'", type->name));
}

Expr* Checker::first_value(Variable& variable, const Initializer* initializer, bool unsized) {
  refuse_void(variable);
  Expr* value = nullptr;
  if (unsized && (initializer == nullptr || initializer->value != nullptr)) {
    value = fail(variable.location,
                 fmt::format("the array '{}' needs a length or a list of values", variable.name));
    variable.type = value->type;
  } else if (unsized && variable.type->components > 0) {
    std::vector<Expr*> elements;
    for (std::span<const Initializer> items = initializer->items; !items.empty();) {
      elements.push_back(take_member(variable.type, items));
    }
    variable.type = array_type(variable.type, std::ssize(elements), variable.location);
    value = make(Expr::Kind::kConstruct, initializer->location, variable.type, std::move(elements));
  } else if (initializer != nullptr) {
    value = initial_value(variable.type, *initializer);
  }
  return value;
}

Statement* Checker::declaration(Variable variable, const Initializer* initializer, bool unsized) {
  Expr* value = first_value(variable, initializer, unsized);
  if (variable.is_shared) {
    note_group_use(variable.location);
    if (initializer != nullptr) {
      fail(initializer->location, "shared memory cannot have an initialiser",
           "assign to it, then call syncGroup()");
    }
  }
  if (variable.is_const && value != nullptr) {
    variable.constant = value->constant;
    variable.type = value->failed() ? error_type() : variable.type;
  }
  return finish({.kind = Statement::Kind::kDeclaration,
                 .location = variable.location,
                 .value = value,
                 .variable = declare(variable)});
}

Function& Checker::begin_kernel(const Token& name, const Type* result) {
  errors_before_kernel_ = diagnostics_.error_count();
  undeclared_.clear();
  if (result->is(Type::Kind::kArray)) {
    result = fail(name.location, "a kernel cannot return an array", "wrap it in a struct")->type;
  }
  kernel_ =
      &tree_.functions.emplace_back(Function{name.text, name.location, result, {std::string(name.text), {}}});
  open_scope();
  return *kernel_;
}

void Checker::add_parameter(const Variable& variable, Parameter parameter) {
  const Type* element = variable.type->is(Type::Kind::kGrid) ? variable.type->element : variable.type;
  if (element->components > kMaxElementComponents) {
    fail(variable.location, fmt::format("an element may hold at most {} numbers", kMaxElementComponents));
  } else {
    count_declared(element->components, variable.location);
    parameter.type = element_type_of(*element);
  }
  kernel_->parameters.push_back(declare(variable));
  kernel_->signature.parameters.push_back(std::move(parameter));
}

void Checker::check_parameters(bool says_reduce) {
  const auto accumulates = [](const Variable* parameter) { return parameter->is(ParameterKind::kReduce); };
  kernel_->signature.reduction = says_reduce || std::ranges::any_of(kernel_->parameters, accumulates);
  if (kernel_->signature.reduction) {
    check_reduction();
  }
  check_accumulators();
}

void Checker::check_reduction() {
  constexpr std::string_view kForm =
      "a reduction looks like: reduce void sum(float v<>, reduce float total<>); any other kernel can have "
      "accumulators, such as: reduce(+) float total<>";
  std::vector<const Variable*> inputs;
  std::vector<const Variable*> accumulators;
  for (const Variable* parameter : kernel_->parameters) {
    if (parameter->is(ParameterKind::kInput) || parameter->is(ParameterKind::kIterator)) {
      inputs.push_back(parameter);
    } else if (parameter->is(ParameterKind::kReduce)) {
      accumulators.push_back(parameter);
    } else if (parameter->combiner) {
      fail(parameter->location, "a reduction cannot have an accumulator that names its operator",
           "start the kernel with 'kernel', and give every 'reduce' parameter an operator");
      return;
    } else if (parameter->is_copied_out() || parameter->is(ParameterKind::kScatter)) {
      fail(parameter->location, "a reduction cannot have an output", std::string(kForm));
      return;
    }
  }
  if (inputs.size() != 1 || accumulators.size() != 1) {
    fail(kernel_->location, "a reduction takes exactly one input stream and one 'reduce' parameter",
         std::string(kForm));
  } else if (kernel_->result != void_type() || kernel_->group.size() != 0) {
    fail(kernel_->location, "a reduction has no result and no work group", std::string(kForm));
  } else if (inputs[0]->type != accumulators[0]->type && is_sound()) {
    diagnostics_
        .error(accumulators[0]->location, fmt::format("the accumulator is '{}', but the input is '{}'",
                                                      accumulators[0]->type->name, inputs[0]->type->name))
        .help(
            "partial results come back as inputs; to convert the elements, assign each to an accumulator "
            "such as: reduce(+) double total<>");
  }
}

void Checker::end_kernel(const Statement* body, const Location& closing_brace) {
  close_scope();
  Function& kernel = *std::exchange(kernel_, nullptr);
  if (body == nullptr) {
    return;
  }
  kernel.body = body;
  kernel.awaits = awaited_;
  const bool sound = is_sound();
  define_kernel(kernel);
  if (sound && kernel.result->components > 0 && body->may_finish) {
    if ((body->exits & kReturn) == 0) {
      fail(closing_brace, fmt::format("'{}' never returns a value", kernel.name));
    } else {
      diagnostics_.warning(closing_brace, fmt::format("'{}' can end without returning a value", kernel.name))
          .help("it then gives zero");
    }
  }
  for (const Variable* parameter : kernel.parameters) {
    if (sound && parameter->is(ParameterKind::kOutput) && !parameter->assigned) {
      diagnostics_
          .warning(parameter->location, fmt::format("the output '{}' is never written", parameter->name))
          .help(parameter->combiner ? "assign each element's share to it" : "it keeps its old values");
    }
  }
}

void Checker::abandon_kernel() {
  if (kernel_ != nullptr) {
    close_scope();
    abandoned_.insert(std::exchange(kernel_, nullptr)->name);
  }
}

bool Checker::check_launchable(const Function& function) {
  const bool has_output = std::ranges::any_of(function.parameters, [](const Variable* parameter) {
    return parameter->is_copied_out() || parameter->is(ParameterKind::kScatter);
  });
  if (function.result != void_type() || !has_output) {
    return false;
  }
  if (const auto named = kernels_.find(function.name); named != kernels_.end() && named->second.size() > 1) {
    const bool maps = std::ranges::any_of(
        function.parameters, [](const Variable* parameter) { return parameter->is(ParameterKind::kInput); });
    if (maps && &function == named->second[1] && std::ranges::none_of(named->second, &Function::is_called)) {
      diagnostics_
          .warning(function.location,
                   fmt::format("'{}' is overloaded, so the host cannot launch it", function.name))
          .help("give each kernel that the host launches a name of its own");
    }
    return false;
  }
  if (function.uses_group.file == nullptr || function.group.size() != 0) {
    return true;
  }
  if (!function.is_called) {
    diagnostics_
        .error(function.uses_group, fmt::format("this needs a work group, but '{}' has none", function.name))
        .help("put Attribute[GroupSize(64, 1, 1)] before the kernel");
  }
  return false;
}

}  // namespace runnel::language
