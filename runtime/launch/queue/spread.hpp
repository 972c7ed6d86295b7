#pragma once

// An invocation computes the elements of one texel. Where more elements should share their work
// than a texel holds, the kernel writes every n-th element to one of n streams, and a second kernel
// deals those back into one.

#include <cstdint>

#include "runtime/ir/ir.hpp"

namespace runnel {

/// A draft whose element x does the work of the source's elements `x * ways` and on. Its parameters
/// are the source's; then `ways` outputs for each of the source's; then an int with its row length.
[[nodiscard]] ir::Kernel spread_kernel(const ir::Kernel& source, std::int32_t ways, int rank);

/// A draft with `ways` gather arrays, and then the output.
[[nodiscard]] ir::Kernel interleave_kernel(const ElementType& type, std::int32_t ways, int rank);

}  // namespace runnel
