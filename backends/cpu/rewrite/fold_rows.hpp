#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::cpu {

/// The same work with one element for each row, so that vectors run along y where rows are short. Its x, y
/// and z are the original's y, z and w. An element of an input or an output is a whole row of the original's.
///
///   r = m[x] * p[y]   becomes, for rows of two,   r.0 = m[0] * p[x]; r.1 = m[1] * p[x]
[[nodiscard]] ir::Kernel with_rows_folded(const ir::Kernel& kernel, std::int32_t width);

}  // namespace runnel::cpu
