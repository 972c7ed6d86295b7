#pragma once

// The plain kernels that serve a kernel with accumulators.
//
//   kernel void k(float x<>, out float y<>, reduce(+) float sum<>, reduce(max) int top<>)
//
// becomes a map from x to y and to shares of {float, int}, one reduction of those, and a map that hands the
// two totals out. Fusion then joins the first map to the reduction, so that the shares are never stored.

#include <span>
#include <vector>

#include "runtime/language/compiled.hpp"

namespace runnel {

/// Accumulators whose results have one shape. Their shares lie side by side in one element.
using Bundle = std::vector<const language::Accumulator*>;

/// That element. Its numbers are whole words, and keep the precision in which they were computed.
[[nodiscard]] ElementType share_type(const Bundle& bundle);

/// The kernel as a map. Each bundle's first parameter becomes the output for its shares, and the others
/// become empty constants, so that all parameters keep their slots.
[[nodiscard]] ir::Kernel sharing_kernel(const ir::Kernel& source, std::span<const Bundle> bundles);

/// Takes the shares, and then their total.
[[nodiscard]] ir::Kernel combining_kernel(const Bundle& bundle);

/// Takes the totals, and then an output for each accumulator.
[[nodiscard]] ir::Kernel distributing_kernel(const Bundle& bundle);

/// Fills its one output with shares that change no total. Every accumulator must have an identity.
[[nodiscard]] ir::Kernel identity_kernel(const Bundle& bundle);

}  // namespace runnel
