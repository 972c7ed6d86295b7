#pragma once

// The GLSL that declares a shader's inputs and outputs, and the functions through which it uses them.

#include <string>
#include <string_view>

#include "backends/gl/capabilities.hpp"
#include "backends/gl/codegen/shader_kernel.hpp"

namespace runnel::gl {

/// The array of uvec4 that holds the words, at location 0 where locations can be given.
inline constexpr const char* kWordsUniform = "words";

[[nodiscard]] std::string word_expression(std::int32_t number);
/// The sampler, image, block or output of one piece of a resource.
[[nodiscard]] std::string piece_name(std::size_t resource, int piece);
[[nodiscard]] std::string_view atomic_function(ir::Atomic operation);

/// Declares the words and, for each resource n, those of these that the code calls:
/// `fetchN(x[, y])`, `storeN(x, y, texel)`, `store_wordN(texel, word, value)`,
/// `atomicN_OPERATION(texel, word, a, b)`; and `check_loops()`.
[[nodiscard]] std::string declare_resources(const ShaderKernel& shader, const Capabilities& caps);

}  // namespace runnel::gl
