#pragma once

// Counts of numbers, as a stream with one element for each bin. A bin holds its lower edge, and the
// last bin its upper edge too. NaN and numbers outside the edges are not counted.

#include <cstdint>
#include <runnel/stream.hpp>

namespace runnel {

/// How often each of the integers from 0 to `bins - 1` occurs.
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> bincount(const AnyStream& indices, std::int64_t bins);

/// Bins of equal width. Throws ArgumentError unless there is a bin, and finite bounds with `low < high`.
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> histogram(const AnyStream& values, std::int64_t bins,
                                                            double low, double high);

/// Bins between two or more ascending edges, of the values' type.
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> histogram(const AnyStream& values, const AnyStream& edges);

}  // namespace runnel
