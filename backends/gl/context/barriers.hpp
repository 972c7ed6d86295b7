#pragma once

// GL does not order a shader's stores with other work unless it is told to, and a barrier empties a GPU.
// So one comes between two launches only if they touch the same storage.

#include <cstdint>
#include <vector>

#include "backends/gl/context/capabilities.hpp"
#include "backends/gl/context/functions.hpp"

namespace runnel::gl {

/// A texture or a buffer that a draw or a dispatch reaches.
struct StorageUse {
  bool is_buffer = false;
  GLuint name = 0;
  bool written = false;
  bool has_aliases = false;  ///< Other names may reach the same texels.
};

class Barriers {
 public:
  Barriers(const Functions& gl, const Capabilities& caps) : gl_(gl), caps_(caps) {}

  /// Call it after a pass that wrote images or storage blocks. All later work then sees the writes.
  void publish_shader_writes();
  /// In its place, these two go around a launch that may overlap others. Then `order_passes` must come before
  /// any other kind of work.
  void order_launch(const std::vector<StorageUse>& uses);
  void note_storing_launch(const std::vector<StorageUse>& uses);
  void order_passes();

  /// Notes work that may still be running when a later pass writes an image or a storage block.
  void note_queued_work() { queued_work_ = true; }
  void wait_for_queued_work();

  /// Call it before reading back or copying a texture that was last drawn to before this fence. See
  /// Quirk::kReadsOvertakeDraws.
  void wait_for_draws(std::uint64_t before_fence = UINT64_MAX) const;
  [[nodiscard]] std::uint64_t next_fence() const { return next_fence_; }
  void note_fence_set() { ++next_fence_; }
  void note_fence_passed() { ++passed_fence_; }

 private:
  [[nodiscard]] bool conflicts_with(const std::vector<StorageUse>& uses) const;

  const Functions& gl_;
  const Capabilities& caps_;
  std::vector<StorageUse> unordered_;  ///< Of the launches since the last barrier.
  bool has_unpublished_writes_ = false;
  bool queued_work_ = false;
  std::uint64_t next_fence_ = 1;
  std::uint64_t passed_fence_ = 0;
};

}  // namespace runnel::gl
