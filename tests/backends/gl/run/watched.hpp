#pragma once

// GL devices whose calls to the driver are counted.

#include <functional>
#include <runnel/runnel.hpp>
#include <string>
#include <vector>

namespace runnel::test {

struct GlCalls {
  int launches = 0;  ///< Draws and dispatches.
  int copies = 0;    ///< From a buffer or a texture to another.
  int clears = 0;
  int barriers = 0;
  int error_queries = 0;
  int flushes = 0;
  int most_launches_per_flush = 0;
  int array_textures = 0;  ///< That were allocated.
  int most_shader_lines = 0;
};

/// What the watched devices called while `work` ran, up to the end of `device`'s queue.
[[nodiscard]] GlCalls calls_during(const Device& device, const std::function<void()>& work);

[[nodiscard]] Device open_watched(const DeviceOptions& options, bool hardware_schedules = false);

/// Fragment and compute, as far as test_devices() has them.
[[nodiscard]] std::vector<Backend> gl_backends();

}  // namespace runnel::test
