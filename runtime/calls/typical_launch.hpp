#pragma once

#include "runtime/plan/launch.hpp"

namespace runnel {

/// The first pass that a kernel would make on streams of its declared types, of about a million
/// elements, which belong to no device. For a vout, that is the pass that counts the pushes.
[[nodiscard]] Launch typical_launch(const ir::Kernel& source);

/// The first stage of a reduction along x, with the source's parameters and one more constant.
[[nodiscard]] ir::Kernel typical_reduction_stage(const ir::Kernel& source);

/// A draft that counts the pushes to the first vout of an adapted kernel. Its last parameter is the output.
[[nodiscard]] ir::Kernel typical_push_counter(const ir::Kernel& adapted);

}  // namespace runnel
