#pragma once

#include <functional>

#include "backends/gl/codegen/shader_builder.hpp"
#include "runtime/launch/queue/pass_kernel.hpp"

namespace runnel::gl {

/// One texel of the grid, in each of the ways that addresses need it. What goes unused is removed.
struct GridTexel {
  ir::Value number = ir::kNone;
  ir::Value column = ir::kNone;  ///< Its place in its row of the stream, in texels.
  ir::Value row = ir::kNone;     ///< That row, counted through all the slower axes.
  ir::Value x = ir::kNone;       ///< Its place in the grid.
  ir::Value y = ir::kNone;
  Place first_element{};
};

/// Emits the frame of a shader around `body`, which runs for each texel that the invocation owns.
/// Unless `body_is_harmless`, it never runs for a texel outside the chunk.
void for_each_own_texel(ShaderBuilder& builder, bool body_is_harmless,
                        const std::function<void(const GridTexel&)>& body);

}  // namespace runnel::gl
