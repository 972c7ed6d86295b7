#pragma once

#include <functional>
#include <string>

#include "backends/shader/lower/grid_texel.hpp"
#include "backends/shader/plan/tile.hpp"

namespace runnel::shader {

/// What differs between running a pass as draws and as dispatches, apart from the calls of an API. It holds
/// no state.
class StageTraits {
 public:
  virtual ~StageTraits() = default;

  [[nodiscard]] virtual Backend backend() const = 0;
  [[nodiscard]] virtual const StageLimits& limits(const Target& target) const = 0;
  [[nodiscard]] virtual runnel::Capabilities capabilities(const Target& target) const = 0;
  [[nodiscard]] virtual Preferences preferences(const Target& target) const = 0;
  /// Why this stage cannot run a kernel, or "".
  [[nodiscard]] virtual std::string refusal(const Target& target, const ir::Kernel& kernel) const = 0;

  // Planning.

  /// Whether it can write an output in this storage itself. If not, it writes a 2D texture first.
  [[nodiscard]] virtual bool can_write(Storage storage) const = 0;
  [[nodiscard]] virtual Route output_route(Storage storage) const = 0;
  /// May give the streams that a pass samples other routes.
  virtual void improve_routes(const Target& /*target*/, const ir::Kernel& /*kernel*/, const Pass& /*pass*/,
                              std::vector<Route>& /*routes*/) const {}
  /// The grid of a pass that has no outputs.
  [[nodiscard]] virtual Layout bare_grid(const Target& target, const Coordinates& domain) const {
    return make_layout(Storage::k2d, slab_limits(target.limits, Storage::k2d), domain, 1, 1);
  }
  /// The most rows of the grid that one tile may have, slabs aside.
  [[nodiscard]] virtual std::int64_t max_rows(const Target& target, const Layout& grid) const = 0;
  /// Completes the grid's form and the tile with the stage's own choices.
  virtual void arrange(const Target& target, const ir::Kernel& kernel, const Schedule& schedule,
                       TileView& view, GridForm& grid) const = 0;

  // Code generation.

  /// Emits `body` for each texel that the invocation owns. Unless it is harmless, it never runs for a texel
  /// outside the tile.
  virtual void for_each_own_texel(ShaderBuilder& builder, bool body_is_harmless,
                                  const std::function<void(const GridTexel&)>& body) const = 0;
  /// The GLSL that comes before the shader's resources.
  [[nodiscard]] virtual std::string declarations(const GridForm& /*grid*/) const { return ""; }
  /// A GLSL condition that holds in an invocation whose writes are dropped; "" if there are none.
  [[nodiscard]] virtual std::string_view helper_test(const Glsl& /*glsl*/) const { return ""; }
};

}  // namespace runnel::shader
