#pragma once

// The vector code of the CPU's passes. A block holds some butterflies side by side, one in each lane:
// for each point, a vector of real parts and then one of imaginary parts.

#include <array>
#include <cstddef>
#include <runnel/element_type.hpp>
#include <span>

namespace runnel::fourier {

inline constexpr int kMaxLanes = 8;
inline constexpr std::size_t kMaxPointBytes = 64;

/// Where the complex numbers of a block lie in memory.
struct Lines {
  std::array<std::byte*, kMaxLanes> first;
  /// How many points each lane has there. The rest are read as zero, and are not written.
  std::array<int, kMaxLanes> count;
  std::ptrdiff_t step;  ///< In bytes, from a point to the next.
};

/// One row of fft_untangle in elements.br.
struct TangledRow {
  const std::byte* source;
  const std::byte* other;  ///< May be null.
  const std::byte* turns;
  std::byte* target;
  int half_length;
  bool inverse;
  double other_sign;
  double scale;
};

struct BlockRoutines {
  int lanes;
  /// Multiplies the imaginary parts by `sign`.
  void (*read)(const Lines& from, int points, double sign, void* block);
  /// Point q comes from `order[q]` of the block, and its parts are multiplied by the two factors.
  void (*write)(const void* block, const int* order, double real, double imaginary, const Lines& to);
  /// `factors[q] *= block[order[q]]`, after the latter's imaginary part is multiplied by `sign`.
  void (*multiply)(const void* block, const int* order, double sign, int points, void* factors);
  /// In place, by decimation in frequency, so the digits of the outputs' numbers are reversed.
  /// The radices are 2, 3, 4, 5, 7 or 8, and `roots` are those of their product.
  void (*transform)(void* block, int points, std::span<const int> radices, const std::byte* roots);
  /// Untangles rows that are a block. Between conjugations, the way back has the same `turns`.
  void (*untangle_block)(const void* block, const int* order, int half_length, bool inverse,
                         const std::byte* turns, void* result);
  void (*untangle)(const TangledRow& row, int begin, int end);
};

/// With vectors of 32 bytes if `wide` and the processor has them, and otherwise of 16.
[[nodiscard]] const BlockRoutines& block_routines(Scalar precision, bool wide);

}  // namespace runnel::fourier
