#pragma once

// The kernels that put results into a view of a stream.

#include "runtime/plan/launch.hpp"

namespace runnel {

/// The pass kernel that writes a view whose edges lie inside texels. It takes `fresh`, `old`, `merged`, and
/// the constant {shift, length}: merged[x] is fresh[x - shift] where that exists, and old[x] elsewhere.
[[nodiscard]] ir::Kernel merge_kernel(const ElementType& stream_type);

/// Takes an input and a scatter array, and stores each element of the first at its own place in the second.
[[nodiscard]] ir::Kernel placing_kernel(const ElementType& stream_type);

/// The same launch with scatter arrays for the outputs that are views; nothing if it has none or cannot run
/// so.
[[nodiscard]] std::optional<Launch> scattering_to_views(const Launch& launch, PassKernels& kernels);

}  // namespace runnel
