#pragma once

#include <deque>

#include "backends/gl/state.hpp"
#include "runtime/launch/driver.hpp"

namespace runnel::gl {

/// A context's sync objects, under numbers that their users need not give back.
/// Every call needs the context current.
class Fences {
 public:
  [[nodiscard]] Fence insert(const State& state);
  /// See Driver::passed.
  [[nodiscard]] bool passed(const State& state, Fence fence, bool wait);
  /// Deletes those that remain, when the device closes.
  void discard(State& state) noexcept;

 private:
  std::deque<GLsync> pending_;  ///< The fences after `last_passed_`, in order.
  Fence last_passed_ = 0;
};

}  // namespace runnel::gl
