#pragma once

#include <array>
#include <brook/gpu.hpp>
#include <cstddef>
#include <runnel/stream.hpp>
#include <vector>

#include "runtime/brook/bridge.hpp"
#include "runtime/brook/gpu/element.hpp"

namespace runnel::bridge {

/// What every brook::Stream and brook::StreamInterface really is.
struct GpuStream final : brook::Stream, Counted {
  GpuStream(AnyStream values, const GpuElement& type);

  AnyStream stream;
  AnyStream for_kernels = stream;  ///< Read-only if the stream was made so; the host can still write it.
  const GpuElement& element;
  // In the form that the interface hands out.
  std::array<unsigned int, kMaxRank> whole_extents{};
  std::array<unsigned int, kMaxRank> view_begin{};
  std::array<unsigned int, kMaxRank> view_end{};

  std::vector<std::byte> host_copy;  ///< Between getData and releaseData.
  int host_copy_users = 0;
  std::vector<unsigned int> textures;  ///< For each field, 0 until the program asks.
};

/// Throws ArgumentError for a null handle.
[[nodiscard]] GpuStream& state_of(brook::StreamInterface* handle);
[[nodiscard]] const GpuStream& state_of(const brook::StreamInterface* handle);

}  // namespace runnel::bridge
