#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

struct Liveness {
  /// By instruction: whether some effect depends on it.
  std::vector<bool> needed;
  /// Sorted pairs of a block and a variable that it stores to, whose value may be loaded after the block or
  /// in its kElse.
  std::vector<std::pair<Value, std::int32_t>> outliving;
};

[[nodiscard]] Liveness find_liveness(const Kernel& kernel);

}  // namespace runnel::ir
