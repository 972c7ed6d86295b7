#pragma once

#include <cstdint>
#include <vector>

#include "bench/support/table.hpp"

namespace runnel::bench {

/// Exclusive scans of the values, which must outlive them: the standard library's parallel one, and
/// Boost.Compute's if it was built.
[[nodiscard]] std::vector<Entry> scan_peers(const Bench& bench, const std::vector<std::uint32_t>& values);

}  // namespace runnel::bench
