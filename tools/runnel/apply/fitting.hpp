#pragma once

// The rules of a call's types and shapes, for streams that do not exist yet. All throw ArgumentError.

#include <string>

#include "tools/runnel/apply/chain.hpp"

namespace runnel::tool {

/// Unlike a file, a stream is not converted. `origin` is its name.
void require_type_fits(const Parameter& parameter, const ElementType& type, const std::string& origin);

/// That a kernel's outputs have one shape, its inputs broadcast to that, and its accumulators divide it.
void require_shapes_fit(const ChainStep& step);

}  // namespace runnel::tool
