#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "bench/support/table.hpp"

namespace runnel::bench {

/// A batch of forward transforms in float, out of place, with their right answer.
struct Transform {
  int batch = 1;
  std::vector<int> lengths;
  bool real = false;
  std::vector<float> signal{};  ///< Two numbers per point, unless it is real.
  std::vector<std::complex<double>> expected{};

  /// Whether the relative RMS error is at most 2e-6.
  [[nodiscard]] bool is_answered_by(const std::complex<float>* spectrum) const;
};

/// On the first OpenCL device. Nothing if clFFT does not take these lengths.
[[nodiscard]] std::optional<Entry> clfft_entry(const Transform& transform);

}  // namespace runnel::bench
