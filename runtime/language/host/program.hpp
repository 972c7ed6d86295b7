#pragma once

#include <string_view>

#include "runtime/language/unit.hpp"

namespace runnel::language {

/// Compiles a `.br` file for `translate`. The C++ compiler cannot read a header that holds kernels, so
/// the text of each such header takes the place of its `#include`. Brook headers, which have
/// translations of their own, stay includes. Throws CompileError.
[[nodiscard]] Unit compile_program(std::string_view source, const CompileOptions& options);

}  // namespace runnel::language
