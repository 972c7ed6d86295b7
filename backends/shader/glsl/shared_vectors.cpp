#include "backends/shader/glsl/shared_vectors.hpp"

#include <algorithm>
#include <bit>

namespace runnel::shader {
namespace {

using Accesses = std::vector<std::vector<ir::Value>>;  ///< By array.

/// The array whose accesses each repeat one of `array`'s, straight after it; or -1.
std::int32_t next_component(const ir::Kernel& kernel, const Accesses& accesses, std::int32_t array) {
  const ir::Array& own = kernel.arrays[array];
  if (!own.shared || own.type == ir::Type::kBool || accesses[array].empty() ||
      accesses[array].back() + 1 == std::ssize(kernel.code)) {
    return -1;
  }
  const ir::Instruction& follower = kernel[accesses[array].front() + 1];
  if (follower.op != ir::Op::kArrayLoad && follower.op != ir::Op::kArrayStore) {
    return -1;
  }
  const ir::Array& other = kernel.arrays[follower.slot];
  const auto repeats = [&](ir::Value first, ir::Value second) {
    return second == first + 1 && kernel[first].op == kernel[second].op &&
           kernel[first].op != ir::Op::kArrayAtomic &&
           kernel[first].operands().back() == kernel[second].operands().back();
  };
  const bool fits = other.shared && other.type == own.type && other.length == own.length;
  return fits && std::ranges::equal(accesses[array], accesses[follower.slot], repeats) ? follower.slot : -1;
}

}  // namespace

std::vector<ArrayHome> find_array_homes(const ir::Kernel& kernel) {
  Accesses accesses(kernel.arrays.size());
  std::vector<std::int32_t> by_first_access;
  for (ir::Value at = 0; at < std::ssize(kernel.code); ++at) {
    const ir::Instruction& access = kernel[at];
    if (ir::names_array(access.op)) {
      if (accesses[access.slot].empty()) {
        by_first_access.push_back(access.slot);
      }
      accesses[access.slot].push_back(at);
    }
  }
  std::vector<ArrayHome> homes;
  homes.reserve(kernel.arrays.size());
  for (std::int32_t array = 0; array < std::ssize(kernel.arrays); ++array) {
    homes.push_back({array});
  }
  for (const std::int32_t first : by_first_access) {
    if (homes[first].width > 1) {
      continue;
    }
    const std::size_t most = kernel.arrays[first].type == ir::Type::kDouble ? 2 : 4;
    std::vector<std::int32_t> components;
    for (std::int32_t array = first; array >= 0 && components.size() < most;
         array = next_component(kernel, accesses, array)) {
      components.push_back(array);
    }
    const auto width = static_cast<std::int32_t>(std::bit_floor(components.size()));
    for (std::int32_t component = 0; component < width; ++component) {
      homes[components[component]] = {first, component, width};
    }
  }
  return homes;
}

}  // namespace runnel::shader
