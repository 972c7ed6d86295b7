#include "backends/compute/gl_runner.hpp"

#include "backends/compute/traits.hpp"

namespace runnel::compute {
namespace {

void launch(gl::State& state, const shader::GridForm& grid, const shader::TileView& view) {
  const shader::Tile& tile = view.tile();
  const std::int64_t rows = grid.linear
                                ? ceil_div(view.end_texel() - view.first_texel(),
                                           std::int64_t{tile.group_span} * tile.groups_per_row)
                                : ceil_div<std::int64_t>(tile.end_row - tile.first_row, tile.group_rows);
  state.dispatch(tile.groups_per_row, static_cast<std::uint32_t>(rows));
}

void dispatch_one_group(gl::State& state, const shader::GridForm& /*grid*/) { state.dispatch(1, 1); }

}  // namespace

gl::StageRunner gl_runner() { return {traits(), launch, dispatch_one_group}; }

}  // namespace runnel::compute
