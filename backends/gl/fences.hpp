#pragma once

#include <deque>

#include "backends/gl/state.hpp"
#include "runtime/launch/driver.hpp"

namespace runnel::gl {

/// A context's sync objects, under numbers that their users need not give back. Those that remain
/// at the end go with the context. Every call needs the context current.
class Fences {
 public:
  [[nodiscard]] Fence insert(const State& state);
  /// See Driver::passed.
  [[nodiscard]] bool passed(const State& state, Fence fence, bool wait);

 private:
  std::deque<GLsync> pending_;  ///< The fences after `last_passed_`, in order.
  Fence last_passed_ = 0;
};

}  // namespace runnel::gl
