#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>

#include "backends/shader/tuning.hpp"
#include "runtime/ir/passes/expand_functions.hpp"
#include "runtime/stream/layout.hpp"

namespace runnel::shader {

/// What one shader may use. Zero where the stage or the feature is missing.
struct StageLimits {
  std::int32_t samplers = 0;
  std::int32_t images = 0;          ///< Also bounds the image units that may be used.
  std::int32_t storage_blocks = 0;  ///< Also bounds the SSBO bindings that may be used.
  std::int32_t uniform_components = 0;
};

struct Limits {
  std::int32_t texture_side = 0;  ///< Holds for rectangles, viewports and framebuffers too.
  std::int32_t texture_3d_side = 0;
  std::int32_t array_layers = 0;
  std::int64_t texture_bytes = 0;
  std::int64_t buffer_bytes = 0;
  std::uint32_t min_texel_bytes = 4;
  std::int32_t draw_buffers = 0;
  /// Of draw buffers, images and storage blocks together in one shader.
  std::int32_t combined_outputs = 0;
  StageLimits fragment;
  StageLimits compute;
  std::int64_t storage_block_bytes = 0;  ///< A buffer may be larger, and is then bound in ranges.
  std::int32_t storage_offset_alignment = 0;
  std::int64_t texture_buffer_texels = 0;
  std::array<std::int32_t, 3> group_count{};
  std::array<std::int32_t, 3> group_size{};
  std::int32_t group_invocations = 0;
  std::int32_t shared_bytes = 0;
};

[[nodiscard]] inline SlabLimits slab_limits(const Limits& limits, Storage storage) {
  constexpr std::int32_t kMost = std::numeric_limits<std::int32_t>::max();
  const bool buffer = storage == Storage::kBuffer;
  // A buffer is no wider than a texture, so that copies between the two move whole rectangles. Drivers count
  // the bytes of a copy in a signed word: Mesa crashes on one of exactly 2 GiB.
  return {.max_width = limits.texture_side,
          .max_height = buffer ? kMost : limits.texture_side,
          .max_bytes = std::min<std::int64_t>(buffer ? limits.buffer_bytes : limits.texture_bytes, kMost),
          .min_texel_bytes = limits.min_texel_bytes};
}

/// What a version of GLSL has.
struct Glsl {
  std::string header;  ///< The `#version` line and any `#extension` lines, each with its newline.
  bool es = false;
  bool doubles = false;
  std::int32_t subgroup_width = 0;  ///< For ir::with_subgroups_of.
  bool precise = false;
  bool explicit_layouts = false;  ///< `layout(binding = n)`, and `layout(location = n)` on uniforms.
  bool bit_count = false;
  bool helper_invocation = false;
  bool image_atomics = false;
};

/// How a driver's compiler treats what it is given.
struct CompilerTraits {
  /// GLSL leaves open what min and max make of NaN. If they give the other operand, they need no guard.
  bool min_max_skip_nan = false;
  ir::FloatTraits floats{.has_fast_functions = true};
  bool runs_both_branches =
      false;  ///< So each store costs as much again for each segment that it might go to.
  bool indexes_array_stores = true;  ///< It stores to a local array at each invocation's own index.
  int deepest_branch = std::numeric_limits<int>::max();
  // Beyond these it would take too long.
  int deepest_loop = std::numeric_limits<int>::max();
  std::int64_t most_local_numbers = std::numeric_limits<std::int64_t>::max();
};

/// All that planning and code generation know about a device. `tuning` changes no result.
struct Target {
  Limits limits;
  Glsl glsl;
  CompilerTraits compiler;
  Tuning tuning = kHardwareTuning;
  bool texture_buffers = false;
  bool fragment_scatter = false;
};

}  // namespace runnel::shader
