#pragma once

// Counter-based random numbers: Philox 4x32 with ten rounds. A stream of numbers or vectors is filled
// in C order, and its number `i` comes from word `i % 4` of block `first_block + i / 4`. A double
// takes two words.

#include <cstdint>
#include <runnel/kernel.hpp>

namespace runnel {

struct RandomSource {
  std::uint64_t seed = 0;         ///< The key.
  std::uint64_t sequence = 0;     ///< The counter's upper half: one of a seed's independent sequences.
  std::uint64_t first_block = 0;  ///< Its lower half.
};

/// Fills a stream of 32-bit integers. The bits are the same on every backend.
RUNNEL_EXPORT void random_bits(const AnyStream& out, const RandomSource& source);

/// Fills a stream of floats with multiples of 2^-24 in [0, 1), or of doubles with those of 2^-53. The bits
/// are the same on every backend.
RUNNEL_EXPORT void random_uniform(const AnyStream& out, const RandomSource& source);

/// Fills a stream of floats or doubles with a mean of 0 and a variance of 1. Backends differ by their
/// rounding.
RUNNEL_EXPORT void random_normal(const AnyStream& out, const RandomSource& source);

/// For a module that declares `extern kernel uint4 philox(uint4 counter, uint2 key);`.
[[nodiscard]] RUNNEL_EXPORT Kernel philox_kernel();

}  // namespace runnel
