#pragma once

#include <vector>

#include "backends/shader/stage.hpp"

namespace runnel::shader {

/// How a pass's shader gets at each parameter.
[[nodiscard]] std::vector<Route> choose_routes(const ir::Kernel& kernel, const Pass& pass,
                                               const StageTraits& stage, const Target& target);

/// False for a buffer that no texture buffer can show.
[[nodiscard]] bool can_sample(const Layout& layout, const Target& target);

/// The slabs of the streams of one kind.
[[nodiscard]] std::int32_t count_slabs(const ir::Kernel& kernel, const Pass& pass, ParameterKind kind);

/// The output that a pass writes over this input, or -1.
[[nodiscard]] std::int32_t output_over(const ir::Kernel& kernel, const Pass& pass, std::size_t slot);

}  // namespace runnel::shader
