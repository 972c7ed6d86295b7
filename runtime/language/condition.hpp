#pragma once

#include <optional>
#include <span>

#include "runtime/language/macros.hpp"

namespace runnel::language {

/// Evaluates what follows `#if`, in signed 64-bit integers. Empty if it is malformed.
[[nodiscard]] std::optional<bool> evaluate_condition(std::span<const Token> tokens, Macros& macros,
                                                     Diagnostics& diagnostics);

}  // namespace runnel::language
