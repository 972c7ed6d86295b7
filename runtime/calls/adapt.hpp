#pragma once

// From a kernel as it was written to a pass kernel for the streams of one call.

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/plan/launch.hpp"

namespace runnel {

/// Everything that a kernel is applied to. Its region is not empty.
struct Operands {
  std::vector<View> views;  ///< One per parameter; null for constants.
  std::vector<std::uint64_t> constants;
  Coordinates domain{};
  Box region;   ///< The part of the domain that runs.
  View mask{};  ///< See LaunchOptions; null for none.
  View written{};
};

/// A launch, still without a backend, that settles in the IR all that backends know nothing of:
/// narrow numbers, replication and stride, old values, updates of scatter arrays, `discard`, masks and
/// regions. An accumulator becomes an output, and a vout keeps its kPush.
[[nodiscard]] Launch adapt(PassKernels& kernels, std::uint64_t identity, const ir::Kernel& source,
                           Operands operands);

}  // namespace runnel
