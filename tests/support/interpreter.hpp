#pragma once

// The reference for every backend: runs pass kernels one instruction and one element at a time.

#include <atomic>
#include <cstdint>
#include <memory>

#include "runtime/backend/driver.hpp"

namespace runnel::test {

/// What an interpreter has been asked to do so far.
struct InterpreterCounts {
  std::atomic<int> passes = 0;
  std::atomic<int> compiles = 0;
  std::atomic<int> allocations = 0;
  std::atomic<std::int64_t> allocated_bytes = 0;  ///< In all; freeing does not lower it.
  std::atomic<std::int64_t> elements = 0;         ///< The volumes of the passes' domains.
};

/// A driver named "interpreter" that offers Backend::kCpu. It fills new slabs with a pattern, and
/// throws DeviceError for a kernel or a pass that breaks the rules in driver.hpp.
[[nodiscard]] std::unique_ptr<Driver> make_interpreter(std::shared_ptr<InterpreterCounts> counts = nullptr);

}  // namespace runnel::test
