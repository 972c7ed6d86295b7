#pragma once

// The IR keeps each component of `shared float4 tile[64]` in an array of its own. A GPU moves a whole vector
// of shared memory in one instruction, so arrays that are always accessed together are declared as one again:
//
//   x = a0[i]; y = a1[i];   becomes   vec2 v = a0[i]; x = v.x; y = v.y;

#include <cstdint>
#include <vector>

#include "runtime/ir/ir.hpp"

namespace runnel::shader {

/// Where an array of the IR lies in the shader. The accesses to a vector's components follow each other.
struct ArrayHome {
  std::int32_t array = 0;  ///< The one that holds the first component.
  std::int32_t component = 0;
  std::int32_t width = 1;  ///< 1, 2 or 4.
};

/// One for each array.
[[nodiscard]] std::vector<ArrayHome> find_array_homes(const ir::Kernel& kernel);

}  // namespace runnel::shader
