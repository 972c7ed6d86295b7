#include "backends/fragment/gl_runner.hpp"

#include "backends/fragment/traits.hpp"

namespace runnel::fragment {
namespace {

void launch(gl::State& state, const shader::GridForm& grid, const shader::TileView& view) {
  const Rect rect = view.rect();
  if (grid.target_count == 0) {
    state.bindings.bind_no_targets(rect.width, rect.y + rect.height);
  }
  state.draw(rect);
}

}  // namespace

gl::StageRunner gl_runner() { return {traits(), launch}; }

}  // namespace runnel::fragment
