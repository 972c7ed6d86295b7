#pragma once

// Runs a sequence on a device, and compares what two devices gave.

#include <runnel/device.hpp>
#include <runnel/module.hpp>
#include <string>
#include <vector>

#include "tests/differential/sequence.hpp"

namespace runnel::test {

/// What one step brought back to the host.
struct Observation {
  std::size_t step = 0;
  Kind kind;
  std::vector<std::byte> bytes;
};

/// How far the result of a maths function may be from the interpreter's: the sum of these.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

[[nodiscard]] std::vector<Observation> replay(const Sequence& sequence, const Module& module,
                                              const Device& device);

/// Describes the first difference, or returns "". The two zeros count as equal.
[[nodiscard]] std::string first_difference(const std::vector<Observation>& actual,
                                           const std::vector<Observation>& expected,
                                           const Tolerance& tolerance);

}  // namespace runnel::test
