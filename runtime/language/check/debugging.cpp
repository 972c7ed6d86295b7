// printf and assert.

#include <fmt/format.h>

#include <runnel/error.hpp>

#include "runtime/language/check/checker.hpp"
#include "runtime/language/source/limits.hpp"

namespace runnel::language {

bool Checker::names_debugging_call(std::string_view name) const {
  return (name == "printf" || name == "assert") && kernel_ != nullptr && !kernels_.contains(name);
}

bool Checker::is_observable(const Expr* value, std::string_view user) {
  if (!is_number(value, user)) {
    return false;
  }
  if (value->has_effects) {
    fail(value->location, fmt::format("{} cannot take an argument that has an effect", user),
         "its arguments are computed only when checking is on; move the effect to a statement of its own");
  }
  return !value->has_effects;
}

Expr* Checker::print(std::string_view format, const Location& format_location, std::vector<Expr*> arguments,
                     const Location& location) {
  Message parts;
  try {
    parts = parse_format(format);
  } catch (const ArgumentError& error) {
    return fail(format_location, error.what(),
                "the conversions are d i u x X o c f F e E g G a A, with a width and a precision up to 99");
  }
  if (parts.size() != arguments.size() + 1) {
    return fail(location, fmt::format("this format takes {}, not {}", counted(parts.size() - 1, "argument"),
                                      arguments.size()));
  }
  Message& message = tree_.messages.emplace_back();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Type* type = arguments[i]->type;
    const std::string& conversion = parts[i].conversion;
    if (!is_observable(arguments[i], "a format")) {
      return failure(location);
    }
    if (takes_real(conversion) != type->is_real()) {
      return fail(arguments[i]->location, fmt::format("'{}' cannot print '{}'", conversion, type->name),
                  type->is_real() ? "use %g, or cast the value" : "use %d or %u, or cast the value");
    }
    for (int component = 0; component < type->components; ++component) {
      message.push_back({component == 0 ? parts[i].text : ", ", conversion, type->value_type()});
    }
  }
  if (std::ssize(message) > kMaxPrintedNumbers) {
    return fail(location, fmt::format("one format may print at most {} numbers", kMaxPrintedNumbers));
  }
  message.push_back(parts.back());
  kernel_->is_noticeable = true;
  Expr* result = make(Expr::Kind::kPrint, location, void_type(), std::move(arguments));
  result->message = &message;
  return result;
}

Expr* Checker::assertion(Expr* test, std::string spelling, const Expr* explanation,
                         const Location& location) {
  if (!is_observable(test, "'assert'") || (explanation != nullptr && explanation->failed())) {
    return failure(location);
  }
  Message& message = tree_.messages.emplace_back(Message{{std::move(spelling)}});
  std::vector<Expr*> operands{test};
  if (explanation != nullptr) {
    message[0].text += ": ";
    message.insert(message.end(), explanation->message->begin(), explanation->message->end());
    operands.insert(operands.end(), explanation->operands.begin(), explanation->operands.end());
  }
  Expr* result = make(Expr::Kind::kAssert, location, void_type(), std::move(operands));
  result->message = &message;
  return result;
}

}  // namespace runnel::language
