#pragma once

// Exact floor(n * a / b) in 32-bit words and without a division, which drivers do slowly.

#include <array>
#include <cstdint>

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

inline constexpr int kRatioWords = 4;

/// The constants that `scale` needs for a / b. Both are below 2^31, and b is not zero.
[[nodiscard]] std::array<std::uint32_t, kRatioWords> ratio_words(std::uint32_t a, std::uint32_t b);

/// floor(n * a / b) of a kInt that is not negative, given ratio_words(a, b) as kUint values.
[[nodiscard]] Value scale(Builder& builder, Value n, const std::array<Value, kRatioWords>& ratio);

}  // namespace runnel::ir
