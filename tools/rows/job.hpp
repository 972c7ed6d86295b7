#pragma once

// A row's work in terms that another library can take. The CUDA compiler reads this as C++17.

#include <array>
#include <cstddef>
#include <cstdint>

namespace runnel::bench {

/// Numbers are floats unless an entry says otherwise. `a` and `b` are the inputs.
enum class Operation : std::uint8_t {
  kCopy,
  kSaxpy,  ///< 2 a + b
  kSum,
  kRowSums,
  kDot,
  kScan,       ///< Inclusive, of uint32.
  kHistogram,  ///< kHistogramBins counts between 0 and 1.
  kCompact,    ///< The numbers below a half.
  kSortKeys,   ///< Of uint32.
  kSortPairs,  ///< The result is b, in the order of a.
  kFftRows,    ///< Complex and forward, like the next.
  kFftImage,
  kMatmul,  ///< Of square matrices.
  kMatvec,
  kTranspose,
};

inline constexpr int kHistogramBins = 256;

struct Input {
  const void* data = nullptr;
  std::size_t bytes = 0;
};

struct Job {
  Operation operation;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::array<Input, 2> inputs{};
};

}  // namespace runnel::bench
