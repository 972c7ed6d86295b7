#pragma once

#include <runnel/stream.hpp>
#include <span>
#include <string_view>

namespace runnel::algorithms {

/// Throws, in the name of an algorithm, unless the streams have one device and shape, may be read and
/// written, and do not overlap.
void require_sortable_together(std::string_view name, std::span<const AnyStream> values);

}  // namespace runnel::algorithms
