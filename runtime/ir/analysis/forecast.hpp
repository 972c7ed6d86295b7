#pragma once

// What a pass kernel will do for some of its elements, found by running it on ranges in place of values.
// Whatever it reads from a stream or an array may be anything. For x from 100 to 199, and n = 3:
//
//   for (i = 0; i < n; i++) r += a[2 * x + i];       reads a[200] to a[401], in 3 trips

#include <array>
#include <cstdint>
#include <optional>
#include <runnel/shape.hpp>
#include <span>
#include <vector>

#include "runtime/ir/analysis/range.hpp"

namespace runnel::ir {

/// One range per axis, x first.
using RangeBox = std::array<Range, kMaxRank>;

[[nodiscard]] inline RangeBox positions_in(const std::array<std::int32_t, kMaxRank>& domain) {
  return {{{0, domain[0] - 1.0}, {0, domain[1] - 1.0}, {0, domain[2] - 1.0}, {0, domain[3] - 1.0}}};
}

/// For each parameter, a box that is certain to hold every index at which the elements at `positions` gather
/// from it or scatter to it; or nothing if they do neither. `constants` are as in Pass.
[[nodiscard]] std::vector<std::optional<RangeBox>> forecast_indices(const Kernel& kernel,
                                                                    std::span<const std::uint64_t> constants,
                                                                    const RangeBox& positions);

/// For each instruction, a range that is certain to hold its value, whatever the constants and the domain.
/// That of an instruction which never runs means nothing.
[[nodiscard]] std::vector<Range> ranges_in_any_launch(const Kernel& kernel);

/// The same for one launch.
[[nodiscard]] std::vector<Range> ranges_in_launch(const Kernel& kernel,
                                                  std::span<const std::uint64_t> constants,
                                                  const RangeBox& positions);

/// The operations of one element, with every instruction counted once.
[[nodiscard]] double straight_work(const Kernel& kernel);

/// How often a loop is taken to run if only the streams' data can tell.
inline constexpr double kAssumedTrips = 256;

/// An estimate of the operations of the slowest of those elements. No loop is taken to end early.
[[nodiscard]] double forecast_work(const Kernel& kernel, std::span<const std::uint64_t> constants,
                                   const RangeBox& positions);

}  // namespace runnel::ir
