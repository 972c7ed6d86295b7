#pragma once

// The GLSL that declares a shader's inputs and outputs, and the functions through which it uses them.

#include <string>
#include <string_view>

#include "backends/shader/lower/shader_kernel.hpp"
#include "backends/shader/stage.hpp"

namespace runnel::shader {

/// The array of uvec4 that holds the words, at location 0 where locations can be given.
inline constexpr const char* kWordsUniform = "words";

[[nodiscard]] std::string word_expression(std::int32_t number);
/// The sampler, image, block or output of one segment of a resource.
[[nodiscard]] std::string segment_name(std::size_t resource, int segment);
[[nodiscard]] std::string_view atomic_function(ir::Atomic operation);

/// The GLSL of `bool runnel_loops_ended()`, which says whether the driver has let all of the invocation's
/// loops end. `two` is a uniform that holds 2.
[[nodiscard]] std::string loop_sentinel(Stage stage, std::string_view two);

/// Declares the words and, for each resource n, those of these that the code calls:
/// `fetchN(x[, y])`, `storeN(x, y, texel)`, `store_wordN(texel, word, value)`,
/// `atomicN_OPERATION(texel, word, a, b)`; and `check_loops()`.
[[nodiscard]] std::string declare_resources(const ShaderKernel& shader, const Target& target,
                                            const StageTraits& stage);

}  // namespace runnel::shader
