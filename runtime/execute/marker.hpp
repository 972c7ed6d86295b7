#pragma once

#include <memory>

#include "runtime/execute/runner.hpp"
#include "runtime/stream/transfer.hpp"

namespace runnel {

/// A point in the work that a driver has taken, and what is left to do once it has been passed.
struct Marker {
  Fence fence = 0;
  bool passed = false;
  std::uint64_t number = 0;          ///< Counts the device's markers.
  bool completes_downloads = false;  ///< Those before it.
  std::shared_ptr<Failure> failure{};
  std::shared_ptr<const std::int64_t> nanoseconds{};  ///< If it is timed; valid once passed.

  // A download's elements, and where they go.
  std::shared_ptr<View> snapshot{};
  std::byte* first = nullptr;
  HostStrides strides{};
};

}  // namespace runnel
