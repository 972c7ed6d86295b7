#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::shader {

/// GLSL's atomics take only integers, so one on floats becomes a loop that swaps their bits. A shared array
/// that has one then holds kUint.
[[nodiscard]] ir::Kernel with_integer_atomics(ir::Kernel kernel);

}  // namespace runnel::shader
