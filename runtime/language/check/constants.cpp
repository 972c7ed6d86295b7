// Constants, tables and enums at file scope. Each use of one stands for its value.

#include <fmt/format.h>

#include "runtime/language/check/checker.hpp"

namespace runnel::language {

void Checker::define_constant(const Token& name, Expr* value, std::size_t item) {
  const auto [entry, is_new] =
      constants_.try_emplace(name.text, NamedConstant{value, item, awaited_, name.location});
  if (is_new) {
    constant_items_.emplace_back(name.text, item);
  } else {
    diagnostics_.error(name.location, fmt::format("'{}' is declared twice", name.text))
        .see(entry->second.location, "first declared here");
  }
}

void Checker::retract_item(std::size_t item) {
  for (; !constant_items_.empty() && constant_items_.back().second == item; constant_items_.pop_back()) {
    constants_.erase(constant_items_.back().first);
  }
}

Expr* Checker::enumerator(const Token& name, Expr* given, const Expr* earlier) {
  const Expr* basis = given != nullptr ? given : earlier;
  if (basis != nullptr && basis->failed()) {
    return failure(name.location);
  }
  if (basis != nullptr && !basis->constant) {
    return fail(basis->location, fmt::format("the value of '{}' must be an integer constant", name.text));
  }
  const std::int64_t value = basis == nullptr ? 0 : *basis->constant;
  const int step = given == nullptr && earlier != nullptr ? 1 : 0;
  if (value < INT32_MIN || value > INT32_MAX - step) {
    return fail(name.location, fmt::format("the value of '{}' does not fit an int", name.text),
                "declare it as a 'const uint' or a 'const long'");
  }
  return integer(value + step, Scalar::kInt32, name.location);
}

Expr* Checker::named_constant(const Token& name) {
  const auto found = constants_.find(name.text);
  if (found == constants_.end()) {
    return nullptr;
  }
  const NamedConstant& constant = found->second;
  used_items_.push_back(constant.item);
  await(constant.awaits);
  // Neither assignable nor adaptable.
  Expr* use = make(Expr::Kind::kConvert, name.location, constant.value->type, {constant.value});
  use->constant = constant.value->constant;
  use->is_in_table = true;
  return use;
}

}  // namespace runnel::language
