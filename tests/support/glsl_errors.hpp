#pragma once

#include <string>
#include <string_view>

#include "backends/shader/spirv.hpp"

namespace runnel::gl {

/// What the reference compiler finds wrong with a shader of any version, or "" if it is valid.
[[nodiscard]] std::string glsl_errors(shader::Stage stage, std::string_view source);

}  // namespace runnel::gl
