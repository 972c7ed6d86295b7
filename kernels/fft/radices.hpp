#pragma once

// How a length is cut into passes.

#include <array>
#include <cstdint>
#include <runnel/device.hpp>
#include <vector>

#include "kernels/common.hpp"

namespace runnel::fourier {

enum class Form : std::uint8_t {
  kRegisters,  ///< Compute: an invocation holds a butterfly and scatters its outputs.
  kShared,     ///< Compute: several invocations share a butterfly.
  kGather,     ///< Fragment: each output sums its own points.
  kNative,     ///< The CPU.
};

/// The tunables, as they stand for one device and size.
struct Choices {
  Form form = Form::kNative;  ///< Of radices up to `radix`.
  int radix = 0;              ///< The largest, though 5 and 7 are always allowed.
  int shared_radix = 0;       ///< The largest in shared memory.
  int width = 1;              ///< Complex numbers per fetch; on the CPU, vectors of 16 bytes per operation.
  int group_size = 0;         ///< The invocations that a group with shared memory aims for.
  algorithms::GroupLimits limits{};

  friend bool operator==(const Choices&, const Choices&) = default;
};

[[nodiscard]] Choices scheduled_choices(const Device& device, std::int64_t elements);

/// Whether its only prime factors are 2, 3, 5 and 7.
[[nodiscard]] bool is_smooth(std::int64_t length);

/// The smaller of two factors into which a butterfly in registers is cut, or 0 if none can have that radix.
[[nodiscard]] int smaller_factor(int radix);

/// The invocations that share a butterfly.
struct Team {
  std::array<int, 3> stages{};  ///< Their radices, the largest first. The last may be 1.
  int size = 0;                 ///< 0 if no team can take the radix.
};
[[nodiscard]] Team team_for(int radix);

/// A GPU reads and writes memory in runs of at least this many bytes.
inline constexpr int kSectorBytes = 32;

/// The points of shared memory that each of a group's butterflies takes, with padding if there is room.
[[nodiscard]] int shared_pitch(int radix, int butterflies, int point_bytes,
                               const algorithms::GroupLimits& limits);
/// The most butterflies, up to `wanted`, that one group can take. It may be 0.
[[nodiscard]] int butterflies_that_fit(int radix, int point_bytes, int wanted,
                                       const algorithms::GroupLimits& limits);

/// The transforms along one axis.
struct AxisLines {
  std::int64_t count = 1;
  bool along_x = true;
  int point_bytes = 0;
};

/// The fewest radices whose product is a smooth `length`, as even in size as they can be. Even ones come
/// first, so that spans are whole texels.
[[nodiscard]] std::vector<int> split(int length, const AxisLines& lines, const Choices& choices);

/// The smallest of 2^k, 3 * 2^k and 5 * 2^k, with k from 1 up, that is at least `least`.
[[nodiscard]] std::int64_t quick_length(std::int64_t least);

}  // namespace runnel::fourier
