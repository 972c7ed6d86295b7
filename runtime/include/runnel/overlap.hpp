#pragma once

#include <runnel/stream.hpp>

namespace runnel {

/// Whether two streams or views have an element in common.
[[nodiscard]] RUNNEL_EXPORT bool overlap(const AnyStream& a, const AnyStream& b);

}  // namespace runnel
