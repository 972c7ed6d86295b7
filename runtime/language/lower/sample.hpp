#pragma once

// Images in the language. An image parameter is an array of RGBA vectors, and `sample` is gathers and
// arithmetic, so the IR knows nothing of either. Formats are settled at the call.

#include <optional>
#include <string_view>

#include "runtime/language/lower/place.hpp"

namespace runnel::language {

/// An array's value at a position. That has one kFloat per axis, x first, and `flags` one kInt.
[[nodiscard]] Values lower_sample(ir::Builder& builder, const Place& array, const Values& position,
                                  const Values& flags);

}  // namespace runnel::language
