#pragma once

// What a call runs over, and how its inputs are stretched to that.

#include <optional>

#include "runtime/calls/call.hpp"

namespace runnel {

/// The shape to which the input streams broadcast if they do at all, or nothing if there are none.
[[nodiscard]] std::optional<Shape> broadcast_shape(const Call& call);

/// Of a call that has an output or a scatter array.
[[nodiscard]] Shape map_domain(const Call& call);

/// Throws ShapeError, with the way out, unless this input can be stretched to the domain.
void check_input_shape(const Call& call, std::size_t slot, const Shape& domain);

}  // namespace runnel
