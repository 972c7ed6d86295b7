// Kernels of one name. As in C++, a call takes the one that is no worse than any other in any argument.

#include <fmt/format.h>

#include <algorithm>

#include "runtime/language/builtins/matrix_functions.hpp"
#include "runtime/language/check/checker.hpp"
#include "runtime/language/source/limits.hpp"

namespace runnel::language {
namespace {

/// How far an argument's numbers are from its parameter's, nearest first.
enum class Change : std::uint8_t {
  kNothing,
  kStorage,  ///< As from half to float, which compute alike.
  kWider,
  kWholeToFloat,
  kWholeToDouble,
  kNarrower,
  kRealToWhole,
};

/// What becomes of a vector's width. That counts for more.
enum class Reshaping : std::uint8_t { kNothing, kRepeated, kCutOrPadded, kImpossible };

using Distance = std::pair<Reshaping, Change>;
constexpr Distance kExact{};

Change change_between(Scalar from, Scalar to) {
  const ir::Type source = ir::value_type(from);
  const ir::Type target = ir::value_type(to);
  if (from == to) {
    return Change::kNothing;
  }
  if (ir::is_real(source) != ir::is_real(target)) {
    if (ir::is_real(source)) {
      return Change::kRealToWhole;
    }
    return target == ir::Type::kFloat ? Change::kWholeToFloat : Change::kWholeToDouble;
  }
  if (size_of(from) < 4 && to == common_scalar(from, Scalar::kInt32)) {
    return Change::kStorage;
  }
  return size_of(to) >= size_of(from) || source == target ? Change::kWider : Change::kNarrower;
}

Distance distance_to(const Variable& parameter, const Type* given) {
  const Type* wanted = parameter.type;
  if (wanted->is(Type::Kind::kGrid)) {
    const bool matches = given->rank == wanted->rank && given->innermost() == wanted->element;
    return {matches ? Reshaping::kNothing : Reshaping::kImpossible, {}};
  }
  const Type* from = parameter.is_copied_out() ? wanted : given;
  const Type* to = parameter.is_copied_out() ? given : wanted;
  if (!from->is_number() || !to->is_number()) {
    return {fits(from, to) ? Reshaping::kNothing : Reshaping::kImpossible,
            change_between(from->scalar, to->scalar)};
  }
  const Reshaping otherwise = from->is_scalar() ? Reshaping::kRepeated : Reshaping::kCutOrPadded;
  return {from->components == to->components ? Reshaping::kNothing : otherwise,
          change_between(from->scalar, to->scalar)};
}

std::vector<Distance> distances_to(const Function& kernel, std::span<Expr* const> arguments) {
  if (kernel.parameters.size() != arguments.size()) {
    return {{Reshaping::kImpossible, {}}};
  }
  std::vector<Distance> distances{kExact};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    distances.push_back(distance_to(*kernel.parameters[i], arguments[i]->type));
  }
  return distances;
}

Distance worst_distance(const Function& kernel, std::span<Expr* const> arguments) {
  return std::ranges::max(distances_to(kernel, arguments));
}

bool suits_better(const Function& a, const Function& b, std::span<Expr* const> arguments) {
  const std::vector<Distance> own = distances_to(a, arguments);
  const std::vector<Distance> other = distances_to(b, arguments);
  return own != other && std::ranges::equal(own, other, std::less_equal());
}

bool take_the_same(const Function& a, const Function& b) {
  return std::ranges::equal(a.parameters, b.parameters, [](const Variable* x, const Variable* y) {
    const bool are_grids = x->type->is(Type::Kind::kGrid) && y->type->is(Type::Kind::kGrid);
    return are_grids ? x->type->rank == y->type->rank && x->type->element == y->type->element
                     : x->type == y->type && !x->type->is(Type::Kind::kError);
  });
}

bool has_unknown_type(const Function* kernel) {
  return std::ranges::any_of(
      kernel->parameters, [](const Variable* parameter) { return parameter->type->is(Type::Kind::kError); });
}

/// As "(float, int2)".
template <typename Typed>
std::string type_list(const std::vector<Typed*>& items) {
  std::string text;
  for (const Typed* item : items) {
    text += (text.empty() ? "" : ", ") + item->type->name;
  }
  return "(" + text + ")";
}

/// Whether a built-in function of this name takes as many arguments, and all are numbers or matrices.
bool may_suit_builtin(std::string_view name, std::span<Expr* const> arguments) {
  const Builtin* builtin = find_builtin(name);
  const MatrixFunction* function = find_matrix_function(name);
  const bool has_count = builtin != nullptr
                             ? std::cmp_equal(arguments.size(), builtin->inputs + builtin->outputs)
                             : function != nullptr && arguments.size() == function->inputs;
  return has_count && std::ranges::all_of(arguments, [](const Expr* argument) {
           return argument->type->is_number() || argument->type->is_matrix() || argument->failed();
         });
}

}  // namespace

void Checker::define_kernel(Function& kernel) {
  std::vector<Function*>& overloads = kernels_[kernel.name];
  if (overloads.size() == kMaxOverloads) {
    diagnostics_.fatal(kernel.location,
                       fmt::format("'{}' has more than {} overloads", kernel.name, kMaxOverloads));
  }
  for (const Function* earlier : overloads) {
    if (earlier->is_extern || kernel.is_extern || take_the_same(*earlier, kernel)) {
      diagnostics_.error(kernel.location, fmt::format("kernel '{}' is defined twice", kernel.name))
          .see(earlier->location, "first defined here");
      return;
    }
  }
  overloads.push_back(&kernel);
  overloads.front()->is_overloaded = kernel.is_overloaded = overloads.size() > 1;
  for (const auto& [call, reached] : inexact_calls_[kernel.name]) {
    if (suits_better(kernel, *reached, call.arguments)) {
      diagnostics_
          .error(call.location, fmt::format("'{}{}' suits this call better, but is defined below it",
                                            kernel.name, type_list(kernel.parameters)))
          .see(kernel.location, "defined here")
          .help("move it above the call, or cast the arguments");
      return;
    }
  }
}

Expr* Checker::refuse_overloads(const Call& call, std::span<Function* const> candidates,
                                std::string_view problem) {
  std::string forms;
  for (const Function* candidate : candidates) {
    forms += (forms.empty() ? "" : " or ") + type_list(candidate->parameters);
  }
  return fail(call.location, fmt::format("{} '{}' takes {}", problem, call.name, type_list(call.arguments)),
              "give arguments of the types " + forms);
}

Expr* Checker::call_overloaded(const Token& callee, Call& call) {
  const auto named = kernels_.find(call.name);
  std::vector<Function*> all = named != kernels_.end() ? named->second : std::vector<Function*>();
  if (kernel_ != nullptr && kernel_->name == call.name) {
    all.push_back(kernel_);  // So that recursion is an error, and no call of another overload.
  }
  const auto call_chosen = [&](Function* chosen) {
    if (chosen == kernel_) {
      return call_unknown(callee);
    }
    if (worst_distance(*chosen, call.arguments).first != Reshaping::kImpossible &&
        worst_distance(*chosen, call.arguments) != kExact) {
      inexact_calls_[call.name].emplace_back(call, chosen);
    }
    return call_kernel(*chosen, call);
  };

  std::vector<Function*> viable = all;
  std::erase_if(viable,
                [&](const Function* each) { return each->parameters.size() != call.arguments.size(); });
  if (std::ranges::any_of(call.arguments, &Expr::failed) || std::ranges::any_of(viable, has_unknown_type)) {
    if (viable.size() == 1) {
      return call_chosen(viable[0]);
    }
    std::ranges::for_each(viable, [&](const Function* each) { await(each->awaits); });
    if (!viable.empty()) {
      return failure(call.location);
    }
  }
  // A vector loses components only where there is no choice to be made.
  const Reshaping too_far = viable.size() > 1 ? Reshaping::kCutOrPadded : Reshaping::kImpossible;
  std::erase_if(viable,
                [&](const Function* each) { return worst_distance(*each, call.arguments).first >= too_far; });
  for (Function* candidate : viable) {
    if (std::ranges::all_of(viable, [&](const Function* other) {
          return other == candidate || suits_better(*candidate, *other, call.arguments);
        })) {
      return call_chosen(candidate);
    }
  }
  if (!viable.empty()) {
    return refuse_overloads(call, viable, "more than one");
  }
  if (named == kernels_.end() || may_suit_builtin(call.name, call.arguments)) {
    return nullptr;
  }
  return all.size() == 1 ? call_kernel(*all[0], call) : refuse_overloads(call, all, "no kernel");
}

}  // namespace runnel::language
