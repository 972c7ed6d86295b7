#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "runtime/launch/runner.hpp"

namespace runnel {

/// A point in the work that a driver has taken, and what is left to do once it has been passed.
struct Marker {
  Fence fence = 0;
  bool passed = false;
  std::shared_ptr<Failure> failure{};
  std::optional<std::chrono::steady_clock::time_point> time{};

  // A download's elements, and where they go.
  View snapshot{};
  std::byte* first = nullptr;
  HostStrides strides{};
};

}  // namespace runnel
