#pragma once

// A pass runs as one draw or dispatch per chunk: some rows of the grid, all in one slab.

#include <cstdint>
#include <span>
#include <vector>

#include "backends/gl/capabilities.hpp"
#include "backends/gl/codegen/variant.hpp"
#include "runtime/launch/driver.hpp"

namespace runnel::gl {

struct Chunk {
  std::int32_t first_row = 0;
  std::int32_t end_row = 0;
  std::int32_t groups_per_row = 0;  ///< These three are for compute.
  std::int32_t group_span = 0;
  std::int32_t group_rows = 0;
  bool probing = false;  ///< See LoopGuard::kProbe.
};

/// A part of a stream that is bound on its own: a slab, or for a storage block a range of one.
struct Piece {
  std::int32_t slab = 0;
  std::int64_t first_texel = 0;  ///< In the slab.
  std::int64_t texels = 0;
};

/// A pass as one chunk of it sees it.
class ChunkView {
 public:
  /// `routes` has one entry per parameter.
  ChunkView(const ir::Kernel& kernel, const Pass& pass, const Layout& grid, std::span<const Route> routes,
            const Limits& limits, Chunk chunk);

  [[nodiscard]] Chunk& chunk() { return chunk_; }
  [[nodiscard]] const Layout& grid() const { return grid_; }
  [[nodiscard]] std::int64_t first_texel() const { return std::int64_t{chunk_.first_row} * grid_.width; }
  [[nodiscard]] std::int64_t end_texel() const;
  /// The chunk's place in its slab.
  [[nodiscard]] Rect rect() const;

  [[nodiscard]] const Allocation& allocation(std::int32_t slot) const {
    return *pass_.bindings[slot].allocation;
  }
  /// All that the chunk can touch of a stream.
  [[nodiscard]] std::span<const Piece> pieces(std::int32_t slot) const {
    return std::span(pieces_).subspan(first_piece_[slot], first_piece_[slot + 1] - first_piece_[slot]);
  }

  /// All but the backend's own choices, which are left at their defaults.
  [[nodiscard]] Variant variant() const;
  [[nodiscard]] std::uint32_t value_of(const Word& word) const;

 private:
  [[nodiscard]] Coordinates element_in(std::int64_t texel, std::int32_t lane) const;
  void add_pieces(std::int32_t slot, const Limits& limits);
  [[nodiscard]] StreamForm form_of(std::int32_t slot) const;

  const ir::Kernel& kernel_;
  const Pass& pass_;
  const Layout& grid_;
  std::span<const Route> routes_;
  Chunk chunk_;
  std::uint8_t min_texel_bytes_;
  std::vector<Piece> pieces_;
  std::vector<std::size_t> first_piece_;
};

/// The most texels in one range of a storage block, such that the next range may start after it.
[[nodiscard]] std::int64_t storage_block_texels(const Limits& limits);

}  // namespace runnel::gl
