#pragma once

#include <string>

#include "backends/gl/chunk.hpp"
#include "backends/gl/state.hpp"
#include "backends/gl/tuning.hpp"

namespace runnel::gl {

/// What differs between running a pass as draws and as dispatches. It holds no state.
class StageRunner {
 public:
  virtual ~StageRunner() = default;

  [[nodiscard]] virtual Stage stage() const = 0;
  [[nodiscard]] virtual const StageLimits& limits(const Capabilities& caps) const = 0;
  /// Why this stage cannot run a kernel, or "".
  [[nodiscard]] virtual std::string refusal(const Capabilities& caps, const ir::Kernel& kernel) const = 0;

  /// Whether it can write an output in this storage itself. If not, it writes a 2D texture first.
  [[nodiscard]] virtual bool can_write(Storage storage) const = 0;
  [[nodiscard]] virtual Route output_route(Storage storage) const = 0;
  /// The most rows of the grid that one chunk may have, slabs aside.
  [[nodiscard]] virtual std::int64_t max_rows(const Capabilities& caps, const Layout& grid) const = 0;

  /// Completes the grid's form and the chunk with the stage's own choices.
  virtual void arrange(const Capabilities& caps, const ir::Kernel& kernel, const Schedule& schedule,
                       ChunkView& view, GridForm& grid) const = 0;
  /// Runs the bound shader over the chunk.
  virtual void launch(State& state, const GridForm& grid, ChunkView& view) const = 0;
};

/// Defined in backends/registry.cpp, so that this folder includes neither stage.
[[nodiscard]] const StageRunner& runner_of(Backend backend);

}  // namespace runnel::gl
