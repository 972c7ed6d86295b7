#pragma once

// Moves boxes of elements. Each costs in proportion to its box, which must not be empty.

#include <cstddef>
#include <cstdint>

#include "runtime/stream/memory.hpp"

namespace runnel {

[[nodiscard]] HostStrides dense_strides(const Coordinates& extents, std::uint32_t element_bytes);

/// Elements outside the box keep their values. Reads no host byte outside the box's elements.
void upload_box(Memory& memory, const Allocation& to, const Box& box, const std::byte* first,
                const HostStrides& strides);

/// Writes no host byte outside the box's elements.
void download_box(Memory& memory, const Allocation& from, const Box& box, std::byte* first,
                  const HostStrides& strides);

/// Copies whole texels between two different allocations with the same lanes and planes, without
/// passing through the host. Both boxes start at a texel's first lane; the last texel of each row
/// is copied whole.
void copy_texels(Memory& memory, const Allocation& from, const Box& box, const Allocation& to,
                 const Coordinates& origin);

}  // namespace runnel
