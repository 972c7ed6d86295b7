#pragma once

#include <runnel/gl.hpp>

#include "backends/gl/run/stage_runner.hpp"

namespace runnel::gl {

/// `borrow_context`, for a device with these backends.
[[nodiscard]] Device open_borrowed(const FunctionLoader& loader, const DeviceOptions& options,
                                   StageRunners stages);

}  // namespace runnel::gl
