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

[[nodiscard]] std::vector<Observation> replay(const Sequence& sequence, const Module& module,
                                              const Device& device);

/// Describes the first difference, or returns "". The results of maths functions may differ by the relative
/// `tolerance`. The two zeros count as equal, except among wild numbers.
[[nodiscard]] std::string first_difference(const std::vector<Observation>& actual,
                                           const std::vector<Observation>& expected, double tolerance);

}  // namespace runnel::test
