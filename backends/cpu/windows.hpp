#pragma once

// Finds the gathers that read runs of neighbouring elements, and those that can share a run.

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "runtime/ir/analysis/divergence.hpp"

namespace runnel::cpu {

/// A stretch of one row that gathers read at `base + offset`, where `base` has a positive stride.
struct Window {
  ir::Value opener = ir::kNone;  ///< The first of the gathers.
  ir::Value base = ir::kNone;
  std::int32_t stride = 0;
  std::int32_t lowest = 0;  ///< Of the offsets.
  std::int32_t highest = 0;
};

struct WindowRead {
  std::size_t window = 0;
  std::int32_t offset = 0;
};

/// The gathers of a window lie in one block with no barrier between them.
struct Windows {
  std::vector<Window> windows;
  std::unordered_map<ir::Value, WindowRead> reads;  ///< By gather.
};

[[nodiscard]] Windows find_windows(const ir::Kernel& kernel, const ir::Divergence& divergence);

}  // namespace runnel::cpu
