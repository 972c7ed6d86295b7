#pragma once

#include "runtime/language/lower/place.hpp"

namespace runnel::language {

/// Any number as a kInt index. One that does not fit stays out of range.
[[nodiscard]] ir::Value as_index(ir::Builder& builder, ir::Value number);

/// One kInt per axis for a gather from `array` at these numbers, x first. With [wrap] and [mirror] they are
/// in range, and with [zero] the array learns whether they were.
[[nodiscard]] Values apply_edge_rule(ir::Builder& builder, Place& array, const Values& numbers);

}  // namespace runnel::language
