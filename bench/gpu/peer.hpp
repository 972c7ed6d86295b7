#pragma once

// What the benchmark asks of a peer. Each peer is a plugin beside the program, so that a machine without its
// libraries still runs the rest. The CUDA compiler reads this as C++17.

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

/// A job whose inputs and scratch memory are on the device. Its members throw std::runtime_error.
class PeerRun {
 public:
  virtual ~PeerRun() = default;

  /// Queues the work once.
  virtual void call() = 0;
  /// Puts back the input that a call changed.
  virtual void restore() = 0;
  virtual void finish() = 0;
  /// Fills `result` from the start of the last call's output.
  virtual void read(void* result, std::size_t bytes) = 0;
};

/// What a plugin exports. Null for an operation that its library lacks.
extern "C" __attribute__((visibility("default"))) PeerRun* runnel_prepare_peer(const Job& job);

}  // namespace runnel::bench
