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

void draw_nothing(gl::State& state, const shader::GridForm& grid) {
  if (grid.target_count == 0) {
    state.bindings.bind_no_targets(1, 1);
  }
  state.draw({0, 0, 0, 0});
}

}  // namespace

gl::StageRunner gl_runner() { return {traits(), launch, draw_nothing}; }

}  // namespace runnel::fragment
