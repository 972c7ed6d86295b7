#pragma once

#include <span>

#include "backends/gl/context/state.hpp"
#include "backends/shader/stage.hpp"

namespace runnel::gl {

/// A backend of a GL device.
struct StageRunner {
  const shader::StageTraits& traits;
  /// Runs the bound shader over a tile.
  void (*launch)(State& state, const shader::GridForm& grid, const shader::TileView& view);
  /// The smallest launch that makes a driver finish compiling the bound shader.
  void (*launch_least)(State& state, const shader::GridForm& grid);
};

/// Those that a device may offer, the default first. They last as long as the process.
using StageRunners = std::span<const StageRunner>;

}  // namespace runnel::gl
