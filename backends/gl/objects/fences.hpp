#pragma once

#include <deque>

#include "backends/gl/context/state.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel::gl {

/// A context's sync objects, under numbers that their users need not give back.
/// Every call needs the context current.
class Fences {
 public:
  [[nodiscard]] Fence insert(State& state);
  /// See Driver::passed.
  [[nodiscard]] bool passed(State& state, Fence fence, bool wait);
  /// See Driver::timestamp.
  [[nodiscard]] std::shared_ptr<const std::int64_t> timestamp(const State& state);
  /// Deletes those that remain, when the device closes.
  void discard(State& state) noexcept;

 private:
  struct Timestamp {
    Fence fence = 0;  ///< The first after it.
    GLuint query = 0;
    std::shared_ptr<std::int64_t> nanoseconds;
  };

  void read_passed_timestamps(const State& state);

  std::deque<Timestamp> timestamps_;
  std::deque<GLsync> pending_;  ///< The fences after `last_passed_`, in order.
  Fence last_passed_ = 0;
};

}  // namespace runnel::gl
