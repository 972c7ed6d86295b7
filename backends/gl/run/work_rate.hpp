#pragma once

#include "backends/gl/run/driver.hpp"
#include "backends/gl/run/stage_runner.hpp"

namespace runnel::gl {

/// The operations a second, as ir::forecast_work counts them, at which a stage does plain arithmetic.
/// Waits for the device, takes a few milliseconds and one compilation, and changes bindings.
[[nodiscard]] double measure_work_rate(GlDriver& driver, const StageRunner& stage, Pool& pool);

}  // namespace runnel::gl
