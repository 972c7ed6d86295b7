#pragma once

#include <vector>

#include "runtime/plan/launch.hpp"

namespace runnel {

/// For each parameter, a box of its stream that holds every element that the launch reads or writes there.
/// For an array it is often smaller than the view, and may be empty.
[[nodiscard]] std::vector<Box> footprints(const Launch& launch);

}  // namespace runnel
