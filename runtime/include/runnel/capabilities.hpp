#pragma once

#include <cstdint>
#include <runnel/export.hpp>

namespace runnel {

class Device;

/// What runs a device's kernels. A Tunable has a default for each.
enum class Processor : std::uint8_t { kGpu, kSoftwareDriver, kHost };

/// What a backend can do, for libraries that choose between forms of an algorithm.
struct Capabilities {
  Processor processor = Processor::kGpu;
  bool doubles = false;
  /// Streams lie in the host's memory, so the host's own code works on mappings with no copy.
  bool host_memory = false;

  bool scatter = false;
  bool narrow_stores = false;  ///< It scatters numbers of less than 32 bits without atomics.
  /// A pass may bind so many buffers, each of so many bytes. Each 16 bytes of an element take their own.
  std::int32_t scatter_bindings = INT32_MAX;
  std::int64_t binding_bytes = INT64_MAX;

  /// A work group may have at least these. Zero if there are no groups.
  std::int32_t group_size = 0;
  std::int64_t shared_bytes = 0;
  bool subgroups = false;  ///< They are wholly the hardware's own, and need no shared memory.

  // Advice, which no result depends on.
  bool prefers_gathers = false;
  std::int64_t quick_scatter_bytes = INT64_MAX;  ///< A pass that scatters to more is slower for each store.
};

/// Those of the backend that `device.backend()` names.
[[nodiscard]] RUNNEL_EXPORT Capabilities capabilities(const Device& device);

}  // namespace runnel
