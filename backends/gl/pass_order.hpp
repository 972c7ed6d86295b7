#pragma once

// GL does not order a shader's stores with other work unless it is told to, and a barrier empties a GPU.
// So one comes between two launches only if they touch the same storage.

#include <cstdint>
#include <vector>

#include "backends/gl/functions.hpp"

namespace runnel::gl {

/// A texture or a buffer that a draw or a dispatch reaches.
struct StorageUse {
  bool is_buffer = false;
  GLuint name = 0;
  bool written = false;
  bool has_aliases = false;  ///< Other names may reach the same texels.
};

/// The launches since the last barrier.
class PassOrder {
 public:
  /// Whether a launch that has these uses must wait for them.
  [[nodiscard]] bool conflicts_with(const std::vector<StorageUse>& uses) const;
  void add(const std::vector<StorageUse>& uses) {
    unordered_.insert(unordered_.end(), uses.begin(), uses.end());
  }
  void clear() { unordered_.clear(); }

 private:
  std::vector<StorageUse> unordered_;
};

}  // namespace runnel::gl
