#pragma once

#include <span>
#include <string>
#include <string_view>

namespace runnel::language {

/// What to write in place of a word of GLSL, HLSL, OpenCL or CUDA, or else a known name that is spelt much
/// like it, or else "".
[[nodiscard]] std::string advice_for_unknown(std::string_view name, std::span<const std::string_view> known);

}  // namespace runnel::language
