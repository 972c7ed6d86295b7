#pragma once

// An invocation computes the elements of one texel. Where more elements should share their work than a texel
// holds, the kernel writes to several streams, and a second kernel deals those back into one. In two ways:
//
//   r[x] = f(x)   becomes   r0[x] = f(2 * x); r1[x] = f(2 * x + 1)   and then   r[x] = (x & 1 ? r1 : r0)[x /
//   2]

#include "runtime/plan/launch.hpp"

namespace runnel {

struct Spread {
  Launch work;
  std::vector<Launch> interleaves;  ///< One for each output.
};

[[nodiscard]] Spread spread_launch(const Launch& launch, std::int32_t ways, PassKernels& kernels);

}  // namespace runnel
