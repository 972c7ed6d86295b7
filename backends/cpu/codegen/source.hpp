#pragma once

#include <string>

#include "backends/cpu/codegen/step.hpp"
#include "backends/cpu/machine.hpp"

namespace runnel::cpu {

/// An Entry in LLVM's assembly language.
struct Source {
  std::string text;
  std::int64_t workspace_bytes = 0;
  /// For a reduction: how many neighbours become one.
  int fan_in = 1;
};

/// For a pass kernel that is no reduction. With groups, a span starts and ends between two.
[[nodiscard]] Source map_source(const ir::Kernel& kernel, const Machine& machine,
                                Assumptions assumptions = {});

/// One level of a reduction's tree. It combines the first `Span::end` elements of the input's view into the
/// output's, and may write a whole vector of them.
[[nodiscard]] Source tree_source(const ir::Kernel& reduction, const Machine& machine,
                                 Assumptions assumptions);

}  // namespace runnel::cpu
