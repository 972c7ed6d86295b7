#pragma once

// A pass runs as one draw or dispatch per chunk: some rows of the grid, all in one slab.

#include <cstdint>
#include <span>
#include <vector>

#include "backends/gl/capabilities.hpp"
#include "backends/gl/codegen/variant.hpp"
#include "backends/gl/reach.hpp"
#include "runtime/launch/driver.hpp"

namespace runnel::gl {

class Stack;

struct Chunk {
  std::int32_t first_row = 0;
  std::int32_t end_row = 0;
  std::int32_t groups_per_row = 0;  ///< These three are for compute.
  std::int32_t group_span = 0;
  std::int32_t group_rows = 0;
  bool probing = false;  ///< See LoopGuard::kProbe.
};

/// What is bound of a stream, where that is not simply all that a chunk may touch.
struct Window {
  std::vector<Piece> pieces;     ///< In order; the last may repeat. If there are none, it is no window.
  bool shut = false;             ///< Every write is dropped.
  const Stack* stack = nullptr;  ///< The pieces are its textures.
};

/// A pass as one chunk of it sees it.
class ChunkView {
 public:
  /// `routes` has one entry per parameter, and so has `windows` unless it is empty.
  ChunkView(const ir::Kernel& kernel, const Pass& pass, const Layout& grid, std::span<const Route> routes,
            const Limits& limits, Chunk chunk, std::span<const Window> windows = {});

  [[nodiscard]] Chunk& chunk() { return chunk_; }
  [[nodiscard]] const Layout& grid() const { return grid_; }
  [[nodiscard]] std::int64_t first_texel() const { return own_.first; }
  [[nodiscard]] std::int64_t end_texel() const { return own_.end; }
  /// The chunk's place in its slab.
  [[nodiscard]] Rect rect() const;

  [[nodiscard]] const Allocation& allocation(std::int32_t slot) const {
    return *pass_.bindings[slot].allocation;
  }
  /// Null unless the stream's pieces are in one.
  [[nodiscard]] const Stack* stack(std::int32_t slot) const {
    return windows_.empty() ? nullptr : windows_[slot].stack;
  }
  /// What is bound of a stream.
  [[nodiscard]] std::span<const Piece> pieces(std::int32_t slot) const {
    return std::span(pieces_).subspan(first_piece_[slot], first_piece_[slot + 1] - first_piece_[slot]);
  }

  /// All but the backend's own choices, which are left at their defaults.
  [[nodiscard]] Variant variant() const;
  [[nodiscard]] std::uint32_t value_of(const Word& word) const;

 private:
  [[nodiscard]] bool has_window(std::int32_t slot) const {
    return !windows_.empty() && !windows_[slot].pieces.empty();
  }
  /// Where a piece starts or ends, in the unit of Word::Kind::kPieceStart.
  [[nodiscard]] std::int64_t edge_of(std::int32_t slot, const Piece& piece, bool end) const;
  void add_pieces(std::int32_t slot, const Limits& limits);
  [[nodiscard]] StreamForm form_of(std::int32_t slot) const;

  const ir::Kernel& kernel_;
  const Pass& pass_;
  const Layout& grid_;
  std::span<const Route> routes_;
  std::span<const Window> windows_;
  Chunk chunk_;
  TexelRange own_;
  std::uint8_t min_texel_bytes_;
  std::vector<Piece> pieces_;
  std::vector<std::size_t> first_piece_;
};

}  // namespace runnel::gl
