#pragma once

// The operators of accumulators, and their identities.

#include <vector>

#include "runtime/language/builtins/builtins.hpp"
#include "runtime/language/compiled.hpp"
#include "runtime/language/source/diagnostics.hpp"

namespace runnel::language {

/// The share of an element that assigns none. The accumulator's operator is a built-in one.
[[nodiscard]] Values identity_values(ir::Builder& builder, const Variable& accumulator);

/// Reports an operator that is not associative, and a missing share where there is no identity.
/// `code` is the kernel's, simplified.
[[nodiscard]] std::vector<Accumulator> lower_accumulators(const Function& kernel, const ir::Kernel& code,
                                                          Rules rules, Diagnostics& diagnostics);

}  // namespace runnel::language
