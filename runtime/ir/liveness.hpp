#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

struct Liveness {
  /// By instruction: whether some effect depends on it.
  std::vector<bool> needed;
  /// By block: the variables, sorted, whose values may be loaded after it or in its kElse.
  std::unordered_map<Value, std::vector<std::int32_t>> outliving;
};

[[nodiscard]] Liveness find_liveness(const Kernel& kernel);

}  // namespace runnel::ir
