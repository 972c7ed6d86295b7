#pragma once

#include <string>

#include "runtime/language/unit.hpp"

namespace runnel::tool {

/// A C++20 header with one typed function per kernel, over the public API. For a file NAME.br they
/// are in namespace NAME_kernels, beside `runnel_module()`, which gives the kernels themselves.
[[nodiscard]] std::string kernel_header(const language::Unit& unit, const std::string& path, Dialect dialect);

}  // namespace runnel::tool
