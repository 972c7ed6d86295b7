#pragma once

// The default schedules of the shader backends, as data for each kind of device.

#include <cstdint>

#include "runtime/backend/schedule.hpp"

namespace runnel::shader {

inline constexpr std::int64_t kNever = INT64_MAX;

/// On the work between two flushes, in the estimated operations of ir::forecast_work. A GPU is reset if one
/// submission takes too long.
struct WorkBound {
  std::int64_t work = kNever;
  /// A pass is not cut into smaller tiles than this, which would leave a GPU idle and end no sooner.
  std::int64_t least_texels = 1;
};

struct Tuning {
  std::int32_t group_size;
  /// The most texels that a compute invocation goes through.
  std::int32_t walk;
  /// For kernels that cannot walk.
  std::int32_t group_size_without_walk;
  std::int32_t masked_unroll;
  /// Elements per invocation where neighbours leave a loop at different times.
  std::int32_t diverging_lanes;
  /// Elements per invocation where a loop gathers the same element for all of them.
  std::int32_t sharing_elements;
  /// Bounds a kernel's cost times its lanes, and so the time to compile it.
  std::int64_t max_widened_cost;
  /// From this many elements on, and for kernels with loops, textures are read with imageLoad while
  /// image units last. llvmpipe reads them faster so, but then cannot batch its draws.
  std::int64_t image_read_elements;
  /// Compute reads buffers as storage blocks while those last, and otherwise as texture buffers.
  bool reads_storage_blocks;
  bool scatters_to_views;  ///< These two are compute's Preferences.
  std::int32_t reduction_group;
  ReductionWalks reduction_walks;
  WorkBound submission;
};

/// A software driver pays for each fetch and each group, and has eight lanes. Measured on llvmpipe.
inline constexpr Tuning kSoftwareTuning{.group_size = 8,
                                        .walk = 1024,
                                        .group_size_without_walk = 64,
                                        .masked_unroll = 4,
                                        .diverging_lanes = 4,
                                        .sharing_elements = 8,
                                        .max_widened_cost = 4096,
                                        .image_read_elements = 1 << 16,
                                        .reads_storage_blocks = false,
                                        .scatters_to_views = false,
                                        .reduction_group = 0,
                                        .reduction_walks = {.longest = 4096, .enough = 256},
                                        .submission = {}};

/// Hardware wants many small invocations at neighbouring addresses. Not measured.
inline constexpr Tuning kHardwareTuning{.group_size = 256,
                                        .walk = 1,
                                        .group_size_without_walk = 256,
                                        .masked_unroll = 1,
                                        .diverging_lanes = 1,
                                        .sharing_elements = 1,
                                        .max_widened_cost = 4096,
                                        .image_read_elements = kNever,
                                        .reads_storage_blocks = true,
                                        .scatters_to_views = true,
                                        .reduction_group = 256,
                                        .reduction_walks = {.longest = 128, .enough = 65536},
                                        .submission = {.work = std::int64_t{1} << 32, .least_texels = 8192}};

}  // namespace runnel::shader
