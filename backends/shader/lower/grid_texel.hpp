#pragma once

#include "backends/shader/lower/shader_builder.hpp"
#include "runtime/plan/pass_kernel.hpp"

namespace runnel::shader {

/// One texel of the grid, in each of the ways that addresses need it. What goes unused is removed.
struct GridTexel {
  ir::Value number = ir::kNone;
  ir::Value column = ir::kNone;  ///< Its place in its row of the stream, in texels.
  ir::Value row = ir::kNone;     ///< That row, counted through all the slower axes.
  ir::Value x = ir::kNone;       ///< Its place in the grid.
  ir::Value y = ir::kNone;
  Place first_element{};
};

[[nodiscard]] GridTexel texel_at(ShaderBuilder& b, ir::Value x, ir::Value y);
[[nodiscard]] GridTexel texel_numbered(ShaderBuilder& b, ir::Value number);
/// A word that says where the tile starts; 0 if it is all of the grid.
[[nodiscard]] ir::Value tile_offset(ShaderBuilder& b, Word::Kind kind);

}  // namespace runnel::shader
