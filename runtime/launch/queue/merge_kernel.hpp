#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel {

/// The pass kernel that writes a view whose edges lie inside texels. It takes `fresh`, `old`, `merged`, and
/// the constant {shift, length}: merged[x] is fresh[x - shift] where that exists, and old[x] elsewhere.
[[nodiscard]] ir::Kernel merge_kernel(const ElementType& stream_type);

}  // namespace runnel
