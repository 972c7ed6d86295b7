#pragma once

// Stands between a GL device and its driver, by patching its table of functions.

#include <cstdint>
#include <optional>

#include "runtime/backend/driver.hpp"
#include "tests/faults/episodes.hpp"
#include "tests/support/environment.hpp"

namespace runnel::test {

/// Only one may exist at a time. It must outlive the devices that it is installed in.
class GlHooks {
 public:
  enum class Fault : std::uint8_t {
    /// One call that allocates, transfers, maps, draws or sets a fence raises GL_OUT_OF_MEMORY, as at the
    /// first use of an object.
    kNoMemory,
    kLastingShortage,  ///< So does every such call after it, except those that set a fence.
    kNoMemoryAtAll,    ///< Any one call does, those that compile, flush, wait and unmap included.
    kContextLost,      ///< From one call on, all raise GL_CONTEXT_LOST.
    kSilentReset,      ///< From one call on, none does anything, and only the reset status tells.
  };

  /// With `only_counts`, no fault may be injected, and GL errors stay fatal.
  explicit GlHooks(bool only_counts = false);
  GlHooks(const GlHooks&) = delete;
  GlHooks& operator=(const GlHooks&) = delete;
  ~GlHooks();

  /// `driver` is a GlDriver. It starts out as not lost.
  void install(Driver& driver);

  Fault fault = Fault::kNoMemory;
  Fuse fuse;
  bool is_lost = false;
  bool fails_beside_fence = false;  ///< The next fence is made, but GL_OUT_OF_MEMORY is raised too.
  unsigned error = 0;               ///< What glGetError gives next.
  /// Made less deleted: buffers, textures, framebuffers, vertex arrays, queries, shaders, programs and
  /// fences.
  int live_objects = 0;

 private:
  std::optional<ScopedVariable> lenient_;  ///< A call that is dropped makes later ones wrong.
};

}  // namespace runnel::test
