#pragma once

#include <vector>

#include "backends/gl/stage_runner.hpp"

namespace runnel::gl {

/// How a pass's shader reaches each parameter.
[[nodiscard]] std::vector<Route> choose_routes(const ir::Kernel& kernel, const Pass& pass,
                                               const StageRunner& stage, const Capabilities& caps);

/// False for a buffer that no texture buffer can show.
[[nodiscard]] bool can_sample(const Layout& layout, const Capabilities& caps);

/// The slabs of the streams of one kind.
[[nodiscard]] std::int32_t count_slabs(const ir::Kernel& kernel, const Pass& pass, ParameterKind kind);

}  // namespace runnel::gl
