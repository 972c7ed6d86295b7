#pragma once

#include <cstdint>
#include <vector>

#include "runtime/plan/pass_kernel.hpp"

namespace runnel::ranks {

/// A pass kernel in the form that one rank runs on some rows of the domain.
struct ShiftedKernel {
  /// `axes` has for each parameter the axis along which a rank may hold only some of its rows, or -1.
  /// With `gathers_apart`, each index along such an axis gets a parameter of its own, so that a row at a
  /// periodic edge needs only the two ends of a stream.
  ShiftedKernel(const ir::Kernel& kernel, int domain_axis, std::vector<int> axes, bool gathers_apart);

  ir::Kernel global;                  ///< Still in the domain's and the streams' own coordinates.
  std::vector<std::int32_t> sources;  ///< For each of its parameters, that of the given kernel.
  /// Its draft has one more constant: the first row of the domain that it runs, and then for each parameter
  /// the first row of its view. A reduction, which has no positions, lacks that.
  PassKernelRef local;
};

/// Whether a kernel only adds to this scatter array, and uses no old value.
[[nodiscard]] bool only_adds_to(const ir::Kernel& kernel, std::int32_t slot);

}  // namespace runnel::ranks
