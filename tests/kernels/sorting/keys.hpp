#pragma once

// Keys of any type as their bits, and their order by the host's own comparisons.

#include <cstdint>
#include <runnel/device.hpp>
#include <runnel/sort.hpp>
#include <vector>

#include "tests/support/random.hpp"

namespace runnel::test {

using KeyBits = std::vector<std::uint64_t>;
using Places = std::vector<std::uint32_t>;

enum class Pattern : std::uint8_t { kRandom, kEqual, kSorted, kReversed, kFew, kExtreme, kClustered };
inline constexpr Pattern kPatterns[] = {Pattern::kRandom,   Pattern::kEqual, Pattern::kSorted,
                                        Pattern::kReversed, Pattern::kFew,   Pattern::kExtreme,
                                        Pattern::kClustered};

[[nodiscard]] KeyBits make_keys(const ElementType& type, Pattern pattern, std::size_t count, Random& random);

/// By std::stable_sort. A bit range needs integer keys.
[[nodiscard]] Places expected_order(const ElementType& type, const KeyBits& keys,
                                    const SortOptions& options = {});

void upload_keys(const AnyStream& stream, const KeyBits& keys);

/// Whether element `i` of the stream has the bits of `keys[order[i]]`.
[[nodiscard]] bool holds_in_order(const AnyStream& stream, const KeyBits& keys, const Places& order);
[[nodiscard]] bool holds_in_order(const AnyStream& stream, const std::vector<std::uint8_t>& elements,
                                  const Places& order);

}  // namespace runnel::test
