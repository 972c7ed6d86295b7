#pragma once

#include <runnel/stream.hpp>

namespace runnel::algorithms {

/// The shape with `axis` and its last axis exchanged.
[[nodiscard]] Shape with_last_axis(const Shape& shape, int axis);
/// A copy with those axes exchanged, bit for bit.
[[nodiscard]] AnyStream with_last_axis(const AnyStream& stream, int axis);

}  // namespace runnel::algorithms
