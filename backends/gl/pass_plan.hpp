#pragma once

// How a pass gets by with the bindings that a shader has. In order of preference:
//  1. Each part of the grid binds only the pieces that its elements can touch.
//  2. A stream that is still read in too many pieces is copied to a Stack.
//  3. A part that still scatters to too many runs in rounds. Each binds a window of them, and drops the
//     writes outside it.
//  4. If the kernel might do something else in another round, its scatter array is copied to a Stack.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backends/gl/chunk.hpp"
#include "backends/gl/stack.hpp"

namespace runnel::gl {

/// What a stage leaves to one pass.
struct PassRoom {
  std::int64_t rows = 0;  ///< Of the grid, in one part.
  std::int32_t samplers = 0;
  std::int32_t storage_blocks = 0;
  std::int32_t combined_outputs = 0;
  bool images = false;
  bool image_atomics = false;
};

class PassPlan {
 public:
  /// Some rows of the grid, all in one slab.
  struct Part {
    Chunk chunk;
    std::int32_t rounds = 1;
    std::vector<TexelRange> reach{};  ///< By parameter; empty if every stream is one piece.
  };

  /// Its arguments must outlive it. Throws DeviceError if a scatter cannot be done in any of the ways. Other
  /// shortages show when the shader is made.
  PassPlan(const ir::Kernel& kernel, const Pass& pass, const Layout& grid, std::span<const Route> routes,
           const Limits& limits, const PassRoom& room);

  /// Comes before the first `windows`. Changes bindings.
  void fill_stacks(State& state);
  /// Comes after the last part has run.
  void write_stacks_back() const;

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  /// Whether every part binds the same slabs.
  [[nodiscard]] bool binds_whole_streams() const { return needs_.empty(); }
  [[nodiscard]] bool has_stacks() const;
  [[nodiscard]] std::vector<Window> windows(const Part& part, std::int32_t round) const;

  /// The most that any part binds: for each plane of an output, and for all scatter arrays.
  [[nodiscard]] std::int32_t output_pieces() const;
  [[nodiscard]] std::int32_t scatter_bindings(Route route) const;

 private:
  /// One parameter. Counts are of pieces for each plane.
  struct Need {
    std::vector<bool> used_planes;
    std::int32_t planes = 0;
    std::int32_t whole = 0;  ///< For all of its view.
    std::int32_t bound = 0;  ///< At once, at most.
    std::optional<StackShape> stacked;
    std::optional<Stack> stack;
  };
  using Counts = std::vector<std::int32_t>;

  [[nodiscard]] ParameterKind kind(std::size_t slot) const { return kernel_.parameters()[slot].kind; }
  [[nodiscard]] bool is_array(std::size_t slot) const;
  [[nodiscard]] std::vector<Piece> pieces(std::size_t slot, TexelRange range) const;
  [[nodiscard]] Part part_of(std::int32_t first_row, std::int32_t end_row) const;
  [[nodiscard]] Counts counts_of(const Part& part) const;
  [[nodiscard]] std::int32_t samplers_for(const Counts& counts) const;
  /// Negative if there are too few.
  [[nodiscard]] std::int32_t spare_blocks(const Counts& counts) const;
  [[nodiscard]] Counts bound_counts() const;
  [[nodiscard]] bool gains_from_halving(const Counts& part, const Counts& first_row) const;

  void cut_parts();
  /// Returns false if every stream can stay as it is, or if no stack would help.
  bool stack_another();
  void cut_rounds();

  const ir::Kernel& kernel_;
  const Pass& pass_;
  const Layout& grid_;
  std::span<const Route> routes_;
  const Limits& limits_;
  PassRoom room_;
  std::vector<Need> needs_;  ///< Empty if every stream is one piece.
  bool narrows_ = false;     ///< Some gather or scatter array has several pieces.
  std::vector<Part> parts_;
};

}  // namespace runnel::gl
