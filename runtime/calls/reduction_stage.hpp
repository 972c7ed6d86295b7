#pragma once

// The kernel of one pass of a reduction: a pairwise tree over each run of `fan_in` neighbours.

#include <cstdint>

#include "runtime/ir/ir.hpp"

namespace runnel {

struct ReductionStage {
  /// How the runs lie along the axis.
  enum class Runs : std::uint8_t {
    kFull,      ///< Back to back, all complete.
    kOneTail,   ///< Back to back, the last perhaps short.
    kPerBlock,  ///< Each block of the axis starts afresh, and its last run may be short.
  };

  /// The neighbours that one element of a work group reads together.
  static constexpr std::int32_t kQuad = 4;

  /// The neighbours that a walk takes in each step.
  static constexpr std::int32_t kStride = 16;

  std::int32_t axis = 0;
  std::int32_t fan_in = 1;
  Runs runs = Runs::kFull;
  std::int32_t rank = 1;   ///< Of what it reads.
  std::int32_t shift = 0;  ///< How many leading axes, all of extent 1, the output leaves out.
  /// If not 0, a work group of this size takes each run, and scatters its total. Neighbours in the
  /// group read neighbouring quads. The domain is then the input's, with a group in place of each run.
  std::int32_t group = 0;
  bool walks = false;  ///< One element goes through each run in a loop.
};

/// Takes the reduction's own parameters, with the input as a gather array, and then a constant: the length
/// of a block, its number of runs, and the reciprocal of that as ir::ratio_words.
[[nodiscard]] ir::Kernel stage_kernel(const ir::Kernel& reduction, const ReductionStage& stage,
                                      std::int32_t input, std::int32_t accumulator);

/// The pass kernel for a backend that `reduces_runs`, from the operator as `adapt` makes a map of it.
[[nodiscard]] ir::Kernel runs_kernel(const ir::Kernel& as_map, std::int32_t input);

}  // namespace runnel
