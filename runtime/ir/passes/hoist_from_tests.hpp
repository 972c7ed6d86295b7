#pragma once

// What comes before a loop's test runs at least once, so whatever of it never changes can stand before the
// loop:
//
//   loop { n = g[i]; while (k < n); ... }   becomes   n = g[i]; loop { while (k < n); ... }
//
// That saves fetches. It also keeps llvmpipe right, which would reuse the loop's last read of a storage block
// after the loop, though that read gave 0 to the elements that had left.

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

void hoist_from_loop_tests(Kernel& kernel);

}  // namespace runnel::ir
