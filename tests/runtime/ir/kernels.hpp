#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string_view>

#include "runtime/ir/passes/simplify.hpp"
#include "runtime/language/unit.hpp"

namespace runnel::test {

/// The last kernel of a source text, simplified.
inline ir::Kernel kernel_of(std::string_view source) {
  return ir::simplify(language::compile_unit(source, language::SourceKind::kKernels, {}).kernels.back());
}

inline std::ptrdiff_t count_of(const ir::Kernel& kernel, ir::Op op) {
  return std::count_if(kernel.code.begin(), kernel.code.end(),
                       [&](const ir::Instruction& instruction) { return instruction.op == op; });
}

}  // namespace runnel::test
