#pragma once

// Which texels of its streams a tile of a pass can touch, and in which segments they are bound.

#include <cstdint>
#include <vector>

#include "backends/shader/target.hpp"
#include "backends/shader/variant.hpp"
#include "runtime/backend/driver.hpp"
#include "runtime/ir/analysis/forecast.hpp"

namespace runnel::shader {

/// Texels of a layout, by number.
struct TexelRange {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

/// As much of a stream as one binding shows: a slab, or for a storage block a range of one.
struct Segment {
  std::int32_t slab = 0;
  std::int64_t first_texel = 0;  ///< In the slab.
  std::int64_t texels = 0;
};

/// The texels that some rows of the grid compute. A work group goes with the row in which it starts.
[[nodiscard]] TexelRange texels_in_rows(const ir::Kernel& kernel, const Layout& grid, std::int32_t first_row,
                                        std::int32_t end_row);

/// From the first texel of a view to its last.
[[nodiscard]] TexelRange view_footprint(const Binding& binding);

/// What the elements in `own`, a range of the grid, can touch of a parameter, whatever the kernel does.
[[nodiscard]] TexelRange plain_footprint(ParameterKind kind, const Binding& binding, const Layout& grid,
                                         TexelRange own);

/// The same for every parameter, with gather and scatter arrays narrowed to what the kernel's code allows.
[[nodiscard]] std::vector<TexelRange> narrow_footprints(const ir::Kernel& kernel, const Pass& pass,
                                                        const Layout& grid, TexelRange own);

/// The most texels in one range of a storage block, such that the next range may start after it.
[[nodiscard]] std::int64_t storage_block_texels(const Limits& limits);

/// Whether all of a layout is bound as one segment.
[[nodiscard]] bool is_one_segment(const Layout& layout, Route route, const Limits& limits);

/// Appends the segments that hold `range`, in order.
void cut_segments(const Layout& layout, Route route, const Limits& limits, TexelRange range,
                  std::vector<Segment>& segments);

}  // namespace runnel::shader
