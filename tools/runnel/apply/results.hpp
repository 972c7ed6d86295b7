#pragma once

// What `runnel apply` prints of a kernel's results.

#include <string>
#include <vector>

#include "tools/workloads/problem.hpp"

namespace runnel::tool {

/// What one device has read back.
struct Outcome {
  Device device;
  std::vector<workloads::Array> results;  ///< In the order of the steps and their parameters.
};

/// One element, in the digits and the form that give it back as a constant: "0.1,2,3".
[[nodiscard]] std::string element_text(const ElementType& type, const std::byte* element);

/// For each result and each pair of backends, the largest difference and where it is.
[[nodiscard]] std::string differences_text(const std::vector<Outcome>& outcomes);

/// Whether, in each result and between any two backends, at most this share of the numbers differ beyond
/// rounding.
[[nodiscard]] bool agree(const std::vector<Outcome>& outcomes, double allowed_share);

/// Where two arrays of one type differ most, and in how many numbers.
[[nodiscard]] std::string difference_text(const workloads::Array& a, const workloads::Array& b);

}  // namespace runnel::tool
