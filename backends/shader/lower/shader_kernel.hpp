#pragma once

// A kernel lowered to one shader invocation: its parameters are gone, and it works on texels. With four
// floats to a texel:
//
//   r = a * 2;   becomes   t = fetch(a, x, y); store(r, x, y, t.x * 2, t.y * 2, t.z * 2, t.w * 2)

#include <cstdint>
#include <vector>

#include "backends/shader/variant.hpp"
#include "runtime/ir/builder.hpp"
#include "runtime/ir/passes/expand_functions.hpp"

namespace runnel::shader {

class StageTraits;

/// The `bits` of kTargetValue and kTargetEffect. A texel is addressed by x and y in a texture, and
/// by its number in a buffer; `slot` is a Resource.
enum class ShaderOp : std::uint8_t {
  kWord,           ///< Uniform word `slot`, as kUint.
  kFragmentCoord,  ///< kInt, along axis `component`.
  kGroupId,
  kLocalId,
  kFetch,          ///< The four words of a texel, for kTexelWord only.
  kFetchWords,     ///< The same from a storage block, for only `component` words from word b of texel a.
  kTexelWord,      ///< Word `component` of a.
  kPositiveIndex,  ///< The larger of 0 and kIndex of a.

  kStoreTexel,  ///< x, y, and then the texel's words.
  kStoreWord,   ///< Texel a, word b, and then `component` values. That is 1, 2 or 4, and divides b.
  kAtomicWord,  ///< Atomic `component` on texel a, word b, with operands c and d. Gives the old word.
  kCheckLoops,  ///< Carries out the variant's LoopGuard.
};

[[nodiscard]] constexpr bool writes_resource(ShaderOp op) {
  return op == ShaderOp::kStoreTexel || op == ShaderOp::kStoreWord || op == ShaderOp::kAtomicWord;
}
[[nodiscard]] constexpr bool gives_texel(ShaderOp op) {
  return op == ShaderOp::kFetch || op == ShaderOp::kFetchWords;
}
[[nodiscard]] constexpr bool names_resource(ShaderOp op) { return gives_texel(op) || writes_resource(op); }
[[nodiscard]] constexpr bool has_effect(ShaderOp op) {
  return writes_resource(op) || op == ShaderOp::kCheckLoops;
}

/// One plane of one stream, as the shader declares it.
struct Resource {
  std::int32_t slot = 0;
  std::int32_t plane = 0;
  std::uint32_t texel_bytes = 0;
  bool written = false;
  bool by_words = false;                       ///< A scatter array.
  bool signed_words = false;                   ///< It has signed atomic minima or maxima.
  std::int32_t binding = 0;                    ///< Of its first segment, among those of its route.
  std::vector<std::int32_t> segment_starts{};  ///< Uniform words, if it is segmented.
  std::int32_t segments_end = 0;               ///< A uniform word, if it is partial.
};

struct ShaderKernel {
  Variant variant;
  ir::Kernel code;
  std::vector<Word> words{};
  std::vector<Resource> resources{};
  std::int32_t flag_binding = 0;  ///< Of LoopGuard::kFlag's storage block.
  std::int32_t two_word = 0;      ///< The words that kCheckLoops reads.
  std::int32_t probing_word = 0;
  std::int32_t zero_word = 0;  ///< If the code has floats, doubles or a kOpaque.
};

/// Turns a pass kernel into the code of one invocation.
[[nodiscard]] ShaderKernel lower(const StageTraits& stage, const ir::Kernel& kernel, const Variant& variant,
                                 const ir::FloatTraits& floats);

}  // namespace runnel::shader
