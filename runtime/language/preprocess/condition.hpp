#pragma once

#include <optional>
#include <span>

#include "runtime/language/preprocess/macros.hpp"

namespace runnel::language {

/// Evaluates what follows `#if`, in 64-bit integers as C does. Empty if it is malformed.
[[nodiscard]] std::optional<bool> evaluate_condition(std::span<const Token> tokens, Macros& macros,
                                                     Diagnostics& diagnostics);

}  // namespace runnel::language
