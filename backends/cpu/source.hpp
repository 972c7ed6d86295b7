#pragma once

#include <string>

#include "runtime/ir/ir.hpp"

namespace runnel::cpu {

/// A pass kernel without subgroup operations as a C++ file that includes nothing and exports an Entry. No
/// name from the kernel's source appears in it, so kernels that compute the same have the same text.
[[nodiscard]] std::string generate_source(const ir::Kernel& kernel);

}  // namespace runnel::cpu
